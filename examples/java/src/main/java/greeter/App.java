package greeter;

import com.pulumi.Context;
import com.pulumi.Pulumi;
import com.pulumi.core.Output;
import com.pulumi.kubernetes.apps.v1.Deployment;
import com.pulumi.kubernetes.apps.v1.DeploymentArgs;
import com.pulumi.kubernetes.apps.v1.inputs.DeploymentSpecArgs;
import com.pulumi.kubernetes.core.v1.ConfigMap;
import com.pulumi.kubernetes.core.v1.ConfigMapArgs;
import com.pulumi.kubernetes.core.v1.Namespace;
import com.pulumi.kubernetes.core.v1.Service;
import com.pulumi.kubernetes.core.v1.ServiceArgs;
import com.pulumi.kubernetes.core.v1.inputs.ConfigMapEnvSourceArgs;
import com.pulumi.kubernetes.core.v1.inputs.ContainerArgs;
import com.pulumi.kubernetes.core.v1.inputs.ContainerPortArgs;
import com.pulumi.kubernetes.core.v1.inputs.EnvFromSourceArgs;
import com.pulumi.kubernetes.core.v1.inputs.PodSpecArgs;
import com.pulumi.kubernetes.core.v1.inputs.PodTemplateSpecArgs;
import com.pulumi.kubernetes.core.v1.inputs.ServicePortArgs;
import com.pulumi.kubernetes.core.v1.inputs.ServiceSpecArgs;
import com.pulumi.kubernetes.meta.v1.inputs.LabelSelectorArgs;
import com.pulumi.kubernetes.meta.v1.inputs.ObjectMetaArgs;
import com.pulumi.kubernetes.meta.v1.outputs.ObjectMeta;
import java.util.Map;

/** Deploys a web service that greets its visitors. */
public final class App {
  private static final String IMAGE = "ghcr.io/stefanprodan/podinfo:6.7.1";
  private static final int PORT = 9898;
  private static final Map<String, String> LABELS = Map.of("app.kubernetes.io/name", "greeter");

  private App() {}

  public static void main(String[] args) {
    Pulumi.run(App::deploy);
  }

  private static void deploy(Context context) {
    int replicas = context.config().getInteger("replicas").orElse(2);
    String message = context.config().get("message").orElse("Hello from Java");

    var namespace = nameOf(new Namespace("greeter").metadata());
    var metadata = ObjectMetaArgs.builder().namespace(namespace).labels(LABELS).build();

    // It has no fixed name, so new data makes a new ConfigMap, and that rolls the pods.
    var data = Map.of("PODINFO_UI_MESSAGE", message);
    var environment =
        new ConfigMap("greeter", ConfigMapArgs.builder().metadata(metadata).data(data).build());

    var pods =
        DeploymentSpecArgs.builder()
            .replicas(replicas)
            .selector(LabelSelectorArgs.builder().matchLabels(LABELS).build())
            .template(template(environment))
            .build();
    var deployment =
        new Deployment("greeter", DeploymentArgs.builder().metadata(metadata).spec(pods).build());

    var port = ServicePortArgs.builder().port(80).targetPort("http").build();
    var routing = ServiceSpecArgs.builder().selector(LABELS).ports(port).build();
    var service =
        new Service("greeter", ServiceArgs.builder().metadata(metadata).spec(routing).build());

    context.export("namespace", namespace);
    context.export("deployment", nameOf(deployment.metadata()));
    context.export("service", nameOf(service.metadata()));
    context.export("clusterIP", service.spec().applyValue(spec -> spec.clusterIP().orElseThrow()));
  }

  private static PodTemplateSpecArgs template(ConfigMap environment) {
    var source = ConfigMapEnvSourceArgs.builder().name(nameOf(environment.metadata())).build();
    var container =
        ContainerArgs.builder()
            .name("greeter")
            .image(IMAGE)
            .ports(ContainerPortArgs.builder().name("http").containerPort(PORT).build())
            .envFrom(EnvFromSourceArgs.builder().configMapRef(source).build())
            .build();
    return PodTemplateSpecArgs.builder()
        .metadata(ObjectMetaArgs.builder().labels(LABELS).build())
        .spec(PodSpecArgs.builder().containers(container).build())
        .build();
  }

  private static Output<String> nameOf(Output<ObjectMeta> metadata) {
    return metadata.applyValue(it -> it.name().orElseThrow());
  }
}

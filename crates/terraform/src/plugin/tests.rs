use std::sync::Arc;

use plumb_core::provider::Object;
use prost::Message;
use prost_types::{
    DescriptorProto, FileDescriptorProto, FileDescriptorSet, field_descriptor_proto::Type,
};
use serde_json::json;
use tonic::{client::Grpc, codegen::http::uri::PathAndQuery};
use tonic_prost::ProstCodec;

use super::{
    Session,
    process::{last_words, socket},
};
use crate::{
    Package,
    record::Stored,
    testing::{map, pool},
};

#[derive(Message)]
struct Question {
    #[prost(string, tag = "4")]
    file_containing_symbol: String,
}

#[derive(Message)]
struct Answer {
    #[prost(message, tag = "4")]
    files: Option<Files>,
}

#[derive(Message)]
struct Files {
    #[prost(message, repeated, tag = "1")]
    files: Vec<FileDescriptorProto>,
}

/// The protocol as a real provider describes it.
async fn reflected() -> FileDescriptorProto {
    let process = pool().start(Package::Random, None).await.unwrap();
    let mut client = Grpc::new(process.channel.clone());
    client.ready().await.unwrap();
    let question = Question { file_containing_symbol: "tfplugin5.Provider".into() };
    let path =
        PathAndQuery::from_static("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo");
    let request = tonic::Request::new(futures::stream::iter([question]));
    let answers = client.streaming(request, path, ProstCodec::<Question, Answer>::default());
    let answer = answers.await.unwrap().into_inner().message().await.unwrap().unwrap();
    answer.files.unwrap().files.remove(0)
}

fn message<'a>(file: &'a FileDescriptorProto, name: &str) -> &'a DescriptorProto {
    let mut parts = name.split('.').skip(2);
    let find =
        |all: &'a [DescriptorProto], part: &str| all.iter().find(|it| it.name() == part).unwrap();
    let top = find(&file.message_type, parts.next().unwrap());
    parts.fold(top, |outer, part| find(&outer.nested_type, part))
}

#[tokio::test]
async fn our_protocol_is_a_part_of_the_one_that_a_provider_reports() {
    let descriptors = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
    let ours = FileDescriptorSet::decode(&descriptors[..]).unwrap().file.remove(0);
    let theirs = reflected().await;
    let service = theirs.service.iter().find(|it| it.name() == "Provider").unwrap();
    let (mut pairs, mut compared) = (Vec::new(), Vec::new());
    for method in &ours.service[0].method {
        let real = service.method.iter().find(|it| it.name == method.name).unwrap();
        pairs.push((method.input_type(), real.input_type()));
        pairs.push((method.output_type(), real.output_type()));
    }
    while let Some(pair) = pairs.pop() {
        if compared.contains(&pair) {
            continue;
        }
        compared.push(pair);
        for field in &message(&ours, pair.0).field {
            let real = message(&theirs, pair.1).field.iter().find(|it| it.number == field.number);
            let real = real.unwrap_or_else(|| panic!("{pair:?} has no {}", field.name()));
            assert_eq!((field.name(), field.label()), (real.name(), real.label()), "{pair:?}");
            match (field.r#type(), real.r#type()) {
                (Type::Message, Type::Message) => pairs.push((field.type_name(), real.type_name())),
                (Type::Bytes, Type::Message) => pairs.push((".tfplugin5.Schema", real.type_name())),
                (ours, theirs) => assert_eq!(ours, theirs, "{pair:?} {}", field.name()),
            }
        }
    }
    assert!(
        ours.message_type.iter().all(|it| compared.iter().any(|pair| pair.0.ends_with(it.name())))
    );
}

#[tokio::test]
async fn like_settings_share_a_process() {
    let pool = pool();
    let process = async |settings| pool.process(Package::Tls, Some(&map(settings))).await.unwrap();
    let plain = process(json!({})).await;
    assert!(Arc::ptr_eq(&plain, &process(json!({"version": "5.6.2", "__internal": {}})).await));
    assert!(!Arc::ptr_eq(&plain, &process(json!({"proxy": r#"{"fromEnv": false}"#})).await));
}

#[tokio::test]
async fn a_cluster_from_an_old_plugin_gets_the_default_whose_lack_would_replace_it() {
    let (pool, token) = (pool(), "aws:eks/cluster:Cluster".parse().unwrap());
    let schema = pool.catalog(Package::Aws).await.unwrap().resource(&token, Some(5)).unwrap();
    let (outputs, (inputs, private)) = (map(json!({"name": "a"})).into(), Default::default());
    let object = Object { id: "a".into(), identity: None, inputs, outputs, private };
    let stored = Stored::of(&schema, &object).unwrap();
    let process = pool.process(Package::Aws, None).await.unwrap();
    let session = Session { process, schema, cx: None };
    let state = session.upgrade(stored.version, &stored.state).await.unwrap();
    assert_eq!(state.get("bootstrap_self_managed_addons").to_json(), true);
}

#[test]
fn only_protocol_5_on_a_socket_is_taken() {
    assert_eq!(socket("1|5|unix|/tmp/a|b|grpc|"), Some("/tmp/a|b"));
    assert_eq!(socket("1|6|unix|/tmp/a|grpc|"), None);
    assert_eq!(socket("This binary is a plugin."), None);
}

#[tokio::test]
async fn a_crash_report_starts_at_the_panic_and_has_no_log_entry() {
    let stderr = format!("noise\npanic: why\n{{\"@message\":\"key\"}}\n{}", "frame\n".repeat(99));
    let words = Vec::from(last_words(Some(stderr.as_bytes())).await);
    assert_eq!((&*words[0], &*words[1], words.len()), ("panic: why", "frame", 20));
}

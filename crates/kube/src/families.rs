//! Sends each call to the provider of its resource's type.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, PathPattern, Problem, Provider,
    monitor::{Goal, Invocation, ResourceState, Returned},
    provider::{
        Adoption, Applied, Assessment, Construction, Context, Desired, Failure, Hindsight, Known,
        Lookup, Object, Observed, Occasion, Parting, Phase, Prior, ProviderRef, Removal,
        Succession, Target,
    },
};

/// A type of resource that is no Kubernetes object.
pub(crate) struct Family {
    pub(crate) token: &'static str,
    /// Tells its inputs, checked or not, from all others. Some calls come with nothing else.
    pub(crate) has: fn(&Map) -> bool,
    pub(crate) provider: Box<dyn Provider>,
}

pub(crate) struct Families {
    /// It also serves functions, components and the provider's own resource.
    pub(crate) objects: Arc<dyn Provider>,
    pub(crate) others: Vec<Family>,
}

impl Families {
    fn of(&self, cx: &Context) -> &dyn Provider {
        let token = cx.urn().type_token();
        self.find(|family| family.token == token.as_str())
    }

    fn with(&self, inputs: &Map) -> &dyn Provider {
        self.find(|family| (family.has)(inputs))
    }

    fn find(&self, is_it: impl Fn(&Family) -> bool) -> &dyn Provider {
        self.others.iter().find(|it| is_it(it)).map_or(&*self.objects, |it| &*it.provider)
    }

    /// For a question about several resources, to which each family adds what it knows.
    fn all(&self) -> impl Iterator<Item = &dyn Provider> {
        self.others.iter().map(|it| &*it.provider).chain([&*self.objects])
    }
}

#[async_trait]
impl Provider for Families {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        self.of(cx).check(cx, inputs, prior).await
    }

    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        self.of(cx).plan(cx, desired, prior).await
    }

    async fn adopt(&self, cx: &Context, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        self.of(cx).adopt(cx, desired).await
    }

    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        self.of(cx).preview(cx, desired, target).await
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        self.of(cx).apply(cx, desired, target).await
    }

    async fn wait(&self, cx: &Context, object: &Object) -> Result<Object, Problem> {
        self.of(cx).wait(cx, object).await
    }

    async fn give_up(&self, cx: &Context, object: &Object) {
        self.of(cx).give_up(cx, object).await;
    }

    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        self.of(cx).recover(cx, desired).await
    }

    fn is_provisional(&self, object: &Object) -> bool {
        self.with(&object.inputs).is_provisional(object)
    }

    async fn finalise(&self, cx: &Context, object: &Object) -> Result<Object, Failure> {
        self.of(cx).finalise(cx, object).await
    }

    fn needs_review(&self, object: &Object) -> bool {
        self.with(&object.inputs).needs_review(object)
    }

    async fn review(&self, cx: &Context, object: &Object, hindsight: Hindsight) {
        self.of(cx).review(cx, object, hindsight).await;
    }

    async fn plan_removal(
        &self,
        cx: &Context,
        object: &Object,
        occasion: Occasion,
    ) -> Result<Parting, Failure> {
        self.of(cx).plan_removal(cx, object, occasion).await
    }

    async fn hand_back(&self, cx: &Context, object: &Object) -> Result<(), Failure> {
        self.of(cx).hand_back(cx, object).await
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        self.of(cx).remove(cx, object).await
    }

    async fn wait_removed(&self, cx: &Context, object: &Object) -> Result<(), Problem> {
        self.of(cx).wait_removed(cx, object).await
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        self.of(cx).read(cx, lookup).await
    }

    async fn supersedes(&self, old: &Map) -> Result<bool, Problem> {
        self.objects.supersedes(old).await
    }

    async fn succeed(&self, cx: &Context, old: &Map) -> Result<Succession, Failure> {
        self.objects.succeed(cx, old).await
    }

    fn keeps_name(&self, object: &Object) -> bool {
        self.with(&object.inputs).keeps_name(object)
    }

    fn checked_path(&self, path: &PathPattern) -> Option<PathPattern> {
        self.objects.checked_path(path)
    }

    fn contents<'a>(
        &self,
        outer: &Object,
        occasion: Occasion,
        others: &[&'a Object],
    ) -> Vec<&'a Object> {
        self.all().flat_map(|it| it.contents(outer, occasion, others)).collect()
    }

    fn phase(&self, inputs: &Map, object: Option<&Object>) -> Option<Phase> {
        self.with(inputs).phase(inputs, object)
    }

    fn upholders(&self, staying: &[&Map], others: &[&Map]) -> Vec<usize> {
        let mut all: Vec<_> = self.all().flat_map(|it| it.upholders(staying, others)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn has_controllers(&self) -> bool {
        self.objects.has_controllers()
    }

    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        self.objects.invoke(cx, invocation).await
    }

    async fn construct(
        &self,
        cx: &Context,
        goal: &Goal,
        providers: &BTreeMap<String, ProviderRef>,
    ) -> Result<Construction, Failure> {
        self.objects.construct(cx, goal, providers).await
    }

    fn timeout(&self, inputs: &Map) -> Duration {
        self.with(inputs).timeout(inputs)
    }
}

//! Keeps a write away from an AWS object that is not the record's alone.
//!
//! Most objects are known only by a name, which means another object in another account, and which
//! two records can share.

use plumb_aws::Arn;
use plumb_core::{
    Map, Problem, Value,
    provider::{Failure, Object, Parting, Recorded},
};

use super::Resource;
use crate::{Package, datum::Datum, record::Stored, settings, traces};

/// The types whose creation silently takes the place of a namesake.
const OVERWRITING: [&str; 6] = [
    "aws_cloudwatch_metric_alarm",
    "aws_iam_group_policy",
    "aws_iam_role_policy",
    "aws_iam_user_policy",
    "aws_sns_topic",
    "aws_sqs_queue",
];

impl Resource<'_> {
    /// The account that the provider logs in to, which records note from now on.
    pub(super) async fn account(&self) -> Result<Option<&str>, Failure> {
        let bridge = self.bridge;
        if bridge.package != Package::Aws || settings::hides_account(&bridge.settings) {
            return Ok(None);
        }
        Ok(account_of(bridge.caller(self.cx).await?))
    }

    /// As [`Self::account`], if it has been asked for.
    pub(super) fn known_account(&self) -> Option<String> {
        account_of(self.bridge.caller.get()?).map(str::to_owned)
    }

    pub(super) async fn check_account(&self, stored: &Stored) -> Result<(), Failure> {
        match stored.account.as_deref().zip(self.account().await?) {
            Some((recorded, reached)) if recorded != reached => Err(Problem::new(format!(
                "it is in the AWS account {recorded}, and its provider logs in to {reached}"
            ))
            .detail("It was left as it is.")
            .hint("check AWS_PROFILE, the keys and the provider's settings")
            .hint("to move a stack, destroy it with the old account's credentials first")
            .hint("if that account is gone, drop the record with `plumb state delete`")
            .into()),
            _ => Ok(()),
        }
    }

    /// Refuses to create what would overwrite the object `id`, unless that is the stack's own.
    pub(super) fn check_free(&self, id: &str, found: &Datum) -> Result<(), Problem> {
        if !OVERWRITING.contains(&self.schema.name) || !self.holders(found).is_empty() {
            return Ok(());
        }
        Err(Problem::new(format!("`{id}` exists already, and is not this stack's"))
            .detail("AWS would overwrite it, so nothing was written.")
            .hint("give it another name, or take it over with the `import` option"))
    }

    /// An object stays if another resource has it too, as after a rename without an alias.
    pub(super) fn parting(&self, object: &Object) -> Result<Parting, Problem> {
        if self.bridge.package != Package::Aws {
            return Ok(Parting::default());
        }
        let stored = Stored::of(&self.schema, object)?;
        let is_heir = |it: &Recorded| {
            let is_beside = Stored::of(&self.schema, &it.object).is_ok_and(|other| {
                other.account.zip(stored.account.as_ref()).is_none_or(|(a, b)| a == *b)
            });
            let is_itself = it.urn == *self.cx.urn() && it.object == *object;
            is_beside && !is_itself && !it.leaving
        };
        let heir = self.holders(&stored.state.clone().into()).into_iter().find(is_heir);
        let reason =
            heir.map(|it| format!("it stays, since `{}` is the same object", it.urn.name()));
        Ok(Parting {
            keeps: reason.is_some(),
            reasons: Vec::from_iter(reason),
            changes: Vec::new(),
        })
    }

    /// The stack's records of the object that has this `state`.
    fn holders(&self, state: &Datum) -> Vec<Recorded> {
        let text = |outputs: &Map, key| outputs.get(key).and_then(Value::as_str).map(str::to_owned);
        let agrees = |it: &Object| {
            ["arn", "region", "bucket", "role"].into_iter().all(|key| {
                text(&it.outputs, key).zip(state.get(key).text()).is_none_or(|(a, b)| a == b)
            })
        };
        let (id, address) = (state.get("id").text(), traces::import_id(&self.schema, state, None));
        // The id of an attachment is drawn, and only its address tells which it is.
        let is_same = |it: &Recorded| {
            let its_address = || {
                let stored = Stored::of(&self.schema, &it.object).ok()?;
                traces::import_id(&self.schema, &stored.state.into(), None)
            };
            id == Some(&it.object.id) || (address.is_some() && address == its_address())
        };
        let may_be = |it: &Object| {
            it.identity.is_none() && (address.is_some() || id == Some(&it.id)) && agrees(it)
        };
        let mut holders = self.cx.recorded(may_be);
        holders.retain(|it| it.urn.type_token() == self.cx.urn().type_token() && is_same(it));
        holders
    }
}

fn account_of(arn: &str) -> Option<&str> {
    Arn::parse(arn).map(|it| it.account).filter(|it| !it.is_empty())
}

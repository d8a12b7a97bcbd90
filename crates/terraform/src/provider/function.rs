//! Functions, which Terraform calls data sources.

use plumb_core::{
    Map, Problem, TypeToken, Value, carry_secrecy,
    monitor::Returned,
    provider::{Context, Failure},
};

use super::Bridge;
use crate::{convert, record, settings};

impl Bridge {
    /// The result is empty while the arguments or the settings are not known.
    pub(super) async fn call(
        &self,
        cx: &Context,
        token: &TypeToken,
        args: &Map,
    ) -> Result<Returned, Failure> {
        let catalog = self.pool.catalog(self.package).await?;
        let schema = catalog.function(token, settings::sdk(&self.settings))?;
        let config = convert::config(&schema, args)?;
        if !self.is_known() || !config.is_known() {
            return Ok(Map::new().into());
        }
        match self.session(&schema, Some(cx)).await?.query(&config).await? {
            Ok(answer) => {
                let mut result = convert::outputs(&schema, &answer);
                result.entry("id".into()).or_insert_with(|| record::id(&schema, &answer).into());
                carry_secrecy(args, &mut result);
                Ok(result.into())
            }
            Err(mut problem) => {
                self.pool.setup.events.mask(&mut problem);
                Ok(Returned::Error(problem.details.join("\n")))
            }
        }
    }

    /// The ARN of whoever the settings log in as.
    pub(super) async fn caller(&self, cx: &Context) -> Result<&str, Failure> {
        let ask = || async {
            let token = "aws:index/getCallerIdentity:getCallerIdentity".parse()?;
            let unknown = Problem::new("cannot tell which AWS account the provider uses");
            match self.call(cx, &token, &Map::new()).await? {
                Returned::Values(it, _) => {
                    Ok(it.get("arn").and_then(Value::as_str).ok_or(unknown)?.to_owned())
                }
                Returned::Error(why) => Err(Failure::from(unknown.detail(why))),
            }
        };
        self.caller.get_or_try_init(ask).await.map(String::as_str)
    }
}

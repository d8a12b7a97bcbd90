//! Whether plumb's Terraform providers can take over what Pulumi's plugins have recorded.

use plumb_core::{Events, Problem, StackName};
use plumb_state::{Body, Snapshot};
use plumb_terraform::{Package, Setup, Terraform};

use crate::{home, stacks::Stacks};

impl Stacks {
    /// An obstacle for each record that neither they nor a chosen plugin would serve.
    pub(crate) async fn unmappable(
        &self,
        stack: &StackName,
        snapshot: &Snapshot,
        events: Events,
    ) -> Result<Vec<Problem>, Problem> {
        let (stock, root) = (self.project.stock_plugins(stack)?, self.project.root.clone());
        let terraform =
            Terraform::new(Setup { cache: home::cache()?, root, stand_in: None, events });
        let mut obstacles = Vec::new();
        for record in snapshot.records.values() {
            let provider = record.provider().and_then(|id| snapshot.records.get(&id));
            let provider = provider.unwrap_or(record);
            let Body::Provider { inputs: settings, .. } = &provider.body else { continue };
            let token = provider.urn.type_token();
            let name = token.provided_package().unwrap_or_default();
            let Some(package) = Package::serving(name, settings, &stock) else { continue };
            let checked = match (&record.body, record.inputs()) {
                (Body::Provider { .. }, _) => terraform.check_settings(package, settings).await,
                (_, Some(inputs)) => {
                    terraform.check_record(package, &record.urn.type_token(), inputs).await
                }
                (_, None) => Ok(Ok(())),
            };
            obstacles.extend(checked?.err().map(|why| Problem {
                message: format!("cannot take in {}: {}", record.urn, why.message),
                ..why
            }));
        }
        Ok(obstacles)
    }
}

//! The emulator's one address. It is also a proxy for every name, and passes requests to moto only.

use std::{convert::Infallible, sync::Arc};

use http::Method;
use jiff::Timestamp;
use tokio::net::TcpListener;

use super::{
    answer::{self, Answer, Refusal},
    call::Call,
    eks::{self, Cloud, Eks},
    images,
    journal::Journal,
    keys::{self, DEFAULT_ACCOUNT, Keys, Principal},
    moto::Moto,
    names, net, repairs,
};

pub(super) struct Front {
    pub(super) eks: Eks,
    moto: Moto,
    keys: Keys,
    journal: Journal,
}

impl Front {
    pub(super) fn new(moto: Moto, eks: Eks, journal: Journal) -> Arc<Self> {
        Arc::new(Self { eks, moto, keys: Keys::default(), journal })
    }

    pub(super) async fn serve(self: &Arc<Self>, listener: &TcpListener) -> Infallible {
        net::accept(listener, |caller| {
            let front = self.clone();
            net::converse(caller, move |request| front.clone().answer(Call::new(request)))
        })
        .await
    }

    async fn answer(self: Arc<Self>, call: Call) -> Answer {
        if call.request.uri().path().starts_with(eks::JUDGE) {
            let verdict = self.eks.judge(&call, &self.keys).await;
            return verdict.map_or_else(Refusal::json, |review| answer::json(&review));
        }
        // No signature is checked here: the key only says who calls.
        let key = call.scope.as_ref().map(|it| self.keys.find(&it.key, Timestamp::now()));
        let (account, outcome) = match key.transpose().map(|key| key.map(|it| it.principal)) {
            Ok(caller) => {
                let outcome = self.carry_out(&call, caller.as_ref()).await;
                (caller.map(|it| it.account().to_owned()), outcome)
            }
            Err(refusal) => (None, Err(refusal)),
        };
        let answer = outcome.unwrap_or_else(|refusal| refusal.to(&call));
        self.journal.note(&call, account.as_deref(), answer.status());
        answer
    }

    async fn carry_out(&self, call: &Call, caller: Option<&Principal>) -> Result<Answer, Refusal> {
        if call.request.method() == Method::CONNECT {
            return Err(Refusal::unsupported("tunnels, so that nothing leaves this machine"));
        }
        // A reset through it would leave the stacks and the clusters behind.
        if call.request.uri().path().starts_with("/moto-api") {
            return Err(Refusal::unsupported("moto's own API; use `plumb sandbox reset`"));
        }
        let own = match (call.service(), caller) {
            ("eks", Some(caller)) => {
                let cloud = Cloud { moto: &self.moto, caller, region: call.region() };
                Some(answer::json(&self.eks.answer(call, &cloud).await?))
            }
            ("sts", Some(caller)) => keys::identify(call, caller),
            ("ssm", _) => images::answer(call),
            _ => repairs::supply(call),
        };
        if let Some(answer) = own {
            return Ok(answer);
        }
        let account = caller.map_or(DEFAULT_ACCOUNT, Principal::account);
        let mut answer = self.moto.forward(call, account).await?;
        if answer.status().is_success() {
            self.keys.learn(call, &answer, &self.moto).await?;
            repairs::repair(call, &mut answer, &self.moto, account).await?;
            names::disguise(call.service(), &mut answer);
        } else if is_crash(&answer) {
            let action = call.action().unwrap_or(call.request.uri().path());
            let what =
                format!("`{action}` of {}, or not like this: moto.log has more", call.service());
            return Err(Refusal::unsupported(what));
        }
        Ok(answer)
    }
}

/// For what it lacks, moto gives its web server's error page, which clients would try again.
fn is_crash(answer: &Answer) -> bool {
    answer.status().is_server_error()
        && answer.body().to_ascii_lowercase().starts_with(b"<!doctype")
}

//! The access keys that the emulator knows, and whose they are.

use std::{collections::HashMap, sync::Mutex};

use http::StatusCode;
use jiff::Timestamp;
use plumb_aws::{Arn, Emulator};
use plumb_core::lock;

use super::{
    answer::{self, Answer, Refusal, element},
    call::Call,
    moto::Moto,
};

pub(super) const DEFAULT_ACCOUNT: &str = "123456789012";

/// An administrator's key is this, followed by the account's id.
const PREFIX: &str = "PLUMBKEY";
const SECRET: &str = "sandbox-administrator-secret";

/// The emulator at `endpoint`, with the key of the administrator of an account. Any twelve digits
/// are an account.
pub fn administrator(endpoint: String, account: &str) -> Emulator {
    Emulator { endpoint, access_key: administrator_key(account), secret_key: SECRET.into() }
}

pub(super) fn administrator_key(account: &str) -> String {
    format!("{PREFIX}{account}")
}

/// A user, or a session of a role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Principal {
    /// As STS gives it.
    pub(super) arn: String,
}

impl Principal {
    pub(super) fn account(&self) -> &str {
        Arn::parse(&self.arn).map_or("", |it| it.account)
    }

    /// The name of a role's session.
    pub(super) fn session(&self) -> Option<&str> {
        self.arn.split_once(":assumed-role/")?.1.rsplit('/').next()
    }

    /// The user's ARN, or that of the session's role, without a path.
    pub(super) fn canonical_arn(&self) -> String {
        let Some((start, rest)) = self.arn.split_once(":assumed-role/") else {
            return self.arn.clone();
        };
        let role = rest.split('/').next().unwrap_or_default();
        format!("{}:role/{role}", start.replacen(":sts:", ":iam:", 1))
    }
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) secret: String,
    pub(super) session_token: Option<String>,
    pub(super) principal: Principal,
    expiry: Option<Timestamp>,
}

/// The keys that moto has issued.
#[derive(Default)]
pub(super) struct Keys(Mutex<HashMap<String, Key>>);

impl Keys {
    pub(super) fn find(&self, id: &str, now: Timestamp) -> Result<Key, Refusal> {
        let is_account = |it: &&str| it.len() == 12 && it.bytes().all(|it| it.is_ascii_digit());
        if let Some(account) = id.strip_prefix(PREFIX).filter(is_account) {
            let principal = Principal { arn: format!("arn:aws:iam::{account}:user/administrator") };
            return Ok(Key { secret: SECRET.into(), session_token: None, principal, expiry: None });
        }
        let refuse = |code, why| Err(Refusal::new(StatusCode::FORBIDDEN, code, why));
        match lock(&self.0).get(id) {
            Some(key) if key.expiry.is_none_or(|expiry| now < expiry) => Ok(key.clone()),
            Some(_) => refuse("ExpiredToken", "the session's credentials have expired"),
            None => refuse(
                "InvalidClientTokenId",
                "the sandbox has not issued this access key; `plumb sandbox env` prints one",
            ),
        }
    }

    /// Takes note of the key that a successful call has issued or deleted.
    pub(super) async fn learn(
        &self,
        call: &Call,
        answer: &Answer,
        moto: &Moto,
    ) -> Result<(), Refusal> {
        match (call.service(), call.action().unwrap_or_default()) {
            ("iam", "CreateAccessKey") => {}
            ("sts", action) if action.starts_with("AssumeRole") => {}
            ("iam", "DeleteAccessKey") => {
                lock(&self.0).remove(call.parameter("AccessKeyId").unwrap_or_default());
                return Ok(());
            }
            _ => return Ok(()),
        }
        let issued = String::from_utf8_lossy(answer.body());
        let needed = |xml, name| element(xml, name).ok_or(Refusal::internal("moto issued no key"));
        let id = needed(&issued, "AccessKeyId")?;
        let question = [("Action", "GetCallerIdentity")];
        let identity = moto.query([id, call.region(), "sts"], None, &question).await?;
        let key = Key {
            secret: needed(&issued, "SecretAccessKey")?.into(),
            session_token: element(&issued, "SessionToken").map(Into::into),
            principal: Principal { arn: needed(&identity, "Arn")?.into() },
            expiry: element(&issued, "Expiration").and_then(|it| it.parse().ok()),
        };
        lock(&self.0).insert(id.into(), key);
        Ok(())
    }
}

/// Answers an administrator's `GetCallerIdentity`, to which moto would give an ARN of no user.
pub(super) fn identify(call: &Call, caller: &Principal) -> Option<Answer> {
    let (key, arn, account) = (&call.scope.as_ref()?.key, &caller.arn, caller.account());
    (key.starts_with(PREFIX) && call.action()? == "GetCallerIdentity").then(|| {
        answer::xml(format!(
            "<GetCallerIdentityResponse><GetCallerIdentityResult>\
             <Arn>{arn}</Arn><UserId>{key}</UserId><Account>{account}</Account>\
             </GetCallerIdentityResult></GetCallerIdentityResponse>"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_an_administrator_s_or_one_that_was_issued_and_has_not_expired() {
        let (keys, now) = (Keys::default(), Timestamp::UNIX_EPOCH);
        let key = keys.find("PLUMBKEY000000000007", now).unwrap();
        assert_eq!(key.principal.account(), "000000000007");
        lock(&keys.0).insert("OLD".into(), Key { expiry: Some(now), ..key });
        let code = |id| keys.find(id, now).err().unwrap().code;
        assert_eq!([code("OLD"), code("PLUMBKEY7")], ["ExpiredToken", "InvalidClientTokenId"]);
    }

    #[test]
    fn a_session_stands_for_its_role() {
        let session = Principal { arn: "arn:aws:sts::1:assumed-role/deploy/ann".into() };
        assert_eq!(session.canonical_arn(), "arn:aws:iam::1:role/deploy");
        assert_eq!(session.session(), Some("ann"));
    }
}

"""Runs the snippet in its first argument, and prints what that passes to `give` as JSON."""

import base64
import json
import sys
import textwrap
from collections.abc import Callable

import boto3
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import ClientError

client = boto3.client
given = None


def give(value: object) -> None:
    global given
    given = value


def attempt(call: Callable[..., dict], **arguments: object) -> dict:
    """The answer to a call, or its refusal."""
    try:
        return call(**arguments)
    except ClientError as error:
        return error.response


def session_of(keys: dict[str, str]) -> boto3.Session:
    """A session with the keys that STS or IAM has issued."""
    return boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys.get("SessionToken"))


def assume(role: str, name: str = "test") -> boto3.Session:
    return session_of(client("sts").assume_role(RoleArn=role, RoleSessionName=name)["Credentials"])


def token(
    cluster: str,
    session: boto3.Session | None = None,
    sts: str = "https://sts.us-east-1.amazonaws.com",
) -> str:
    """An EKS token. Its URL is only signed, never called."""
    url = f"{sts}/?Action=GetCallerIdentity&Version=2011-06-15"
    request = AWSRequest("GET", url, headers={"x-k8s-aws-id": cluster})
    credentials = (session or boto3.Session()).get_credentials()
    SigV4QueryAuth(credentials, "sts", "us-east-1", 60).add_auth(request)
    return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")


exec(textwrap.dedent(sys.argv[1]))
print(json.dumps(given, default=str))

"""Secrets in real formats, and text that only looks like one. All are made at run time."""

import base64
import json
import string
import uuid
from pathlib import Path

ALNUM = string.ascii_letters + string.digits
URL_SAFE, HEX = ALNUM + "_-", "0123456789abcdef"
BASE32, BASE64 = string.ascii_uppercase + "234567", ALNUM + "+/"

SETTINGS = {
    "assignment": 'VALUE = "{}"\n',
    "English prose": "For staging we used {} until last week.",
    "French prose": "Pour la préproduction, utilisez {} et rien d'autre.",
}


def secrets(random):
    """One secret of each format, by name."""

    def draw(length, alphabet=ALNUM):
        return "".join(random.choices(alphabet, k=length))

    def encoded(**fields):
        return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")

    def key(kind):
        return f"-----BEGIN {kind} KEY-----\n{draw(64, BASE64)}\n{draw(64, BASE64)}\n-----END {kind} KEY-----"

    digits = string.digits
    return {
        "Anthropic": f"sk-ant-api03-{draw(93, URL_SAFE)}AA",
        "Anthropic OAuth": f"sk-ant-oat01-{draw(95, URL_SAFE)}",
        "OpenAI project": f"sk-proj-{draw(74, URL_SAFE)}T3BlbkFJ{draw(74, URL_SAFE)}",
        "OpenRouter": f"sk-or-v1-{draw(64, HEX)}",
        "Groq": f"gsk_{draw(52)}",
        "xAI": f"xai-{draw(80)}",
        "Google": f"AIza{draw(35, URL_SAFE)}",
        "Google OAuth": f"GOCSPX-{draw(28, URL_SAFE)}",
        "Hugging Face": f"hf_{draw(34, string.ascii_letters)}",
        "GitHub": f"ghp_{draw(36)}",
        "GitHub fine-grained": f"github_pat_{draw(22)}_{draw(59)}",
        "GitLab": f"glpat-{draw(20, URL_SAFE)}",
        "AWS key id": f"AKIA{draw(16, BASE32)}",
        "AWS secret": f"aws_secret_access_key={draw(40, BASE64)}",
        "Azure storage": f"AccountName=prod;AccountKey={draw(86, BASE64)}==",
        "Slack": f"xoxb-{draw(12, digits)}-{draw(13, digits)}-{draw(24)}",
        "Slack webhook": f"https://hooks.slack.com/services/T{draw(8, BASE32)}/B{draw(8, BASE32)}/{draw(24)}",
        "Stripe": f"sk_live_{draw(24)}",
        "SendGrid": f"SG.{draw(22, URL_SAFE)}.{draw(43, URL_SAFE)}",
        "Telegram": f"{draw(10, digits[1:])}:AA{draw(33, URL_SAFE)}",
        "npm": f"npm_{draw(36)}",
        "PyPI": f"pypi-AgEIcHlwaS5vcmc{draw(70, URL_SAFE)}",
        "DigitalOcean": f"dop_v1_{draw(64, HEX)}",
        "Shopify": f"shpat_{draw(32, HEX)}",
        "Databricks": f"dapi{draw(32, HEX)}",
        "Vault": f"hvs.{draw(95, URL_SAFE)}",
        "Postman": f"PMAK-{draw(24, HEX)}-{draw(34, HEX)}",
        "Pulumi": f"pul-{draw(40, HEX)}",
        "RubyGems": f"rubygems_{draw(48, HEX)}",
        "JWT": f"{encoded(alg='HS256', typ='JWT')}.{encoded(sub=draw(12))}.{draw(43, URL_SAFE)}",
        "Bearer header": f"Authorization: Bearer {draw(40)}",
        "RSA key": key("RSA PRIVATE"),
        "PKCS#8 key": key("PRIVATE"),
        "Database URL": f"postgres://app:{draw(14)}@db.internal:5432/app",
        "English password": f"the admin password is {draw(9)}7",
        "French password": f"le mot de passe de la base est {draw(9)}7",
    }


def look_alikes(random):
    def digest(length):
        return "".join(random.choices(HEX, k=length))

    identifier = uuid.UUID(digest(32), version=4)
    return [
        f"commit {digest(40)}",
        f'sha256 = "{digest(64)}"',
        f"md5: {digest(32)}",
        f"image@sha256:{digest(64)}",
        f'"integrity": "sha512-{base64.b64encode(random.randbytes(64)).decode()}"',
        f"data:image/png;base64,{base64.b64encode(random.randbytes(90)).decode()}",
        f'request_id = "{identifier}"',
        f"The job {identifier} failed.",
        f'cache_key = "{digest(16)}"',
        f"https://example.org/commit/{digest(40)}",
        f"recif/20260102-030405-{digest(4)} from root/api/auth",
        'api_key = "YOUR_API_KEY_HERE"',
        "ANTHROPIC_API_KEY=sk-ant-api03-" + "x" * 40,
        "GITHUB_TOKEN=ghp_" + "X" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "Authorization: Bearer <token>",
        "postgres://user:password@localhost:5432/db",
        "postgres://app:${DB_PASSWORD}@db/app",
        'password = os.environ["DB_PASSWORD"]',
        "password = hash_password_v2(form.password1)",
        "def login(user: str, password: SecretStr) -> None:",
        '{"password": "Password", "label": "Mot de passe"}',
        "The password is required. The password is SHA-256 hashed.",
        "Le mot de passe est obligatoire. Le mot de passe est chiffré.",
        "from hub import hf_hub_download_with_retry_v2",
        "npm_config_legacy_peer_deps=true git switch sk-learn-upgrade-2026-january",
        "token = createAuthenticationTokenProvider2",
        "https://example.org/home/about and src/pages/home/index.tsx",
        "Put it in /home/<user>/bin, $HOME/bin or /Users/you/bin.",
        "-----BEGIN PUBLIC KEY-----",
    ]


def passwords(name):
    """The `first` or `second` set: each password with a text that states it, and harmless texts."""
    cases = json.loads(Path(__file__).with_name("passwords.json").read_text(encoding="utf-8"))[name]
    pairs = [(each, form) for form in cases["forms"] for each in cases["words"]]
    pairs += [(each, form) for form in cases["forms_for_phrases"] for each in cases["phrases"]]
    return [(each, form.replace("@@", each)) for each, form in pairs], cases["harmless"]

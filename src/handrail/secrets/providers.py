"""Keys that can be told by their shape alone, and the hosts that each is meant for."""

from typing import NamedTuple


class Provider(NamedTuple):
    kind: str
    prefixes: tuple[str, ...]  # one of them starts every key, so text without any needs no regex
    rest: str
    domains: tuple[str, ...] = ()  # none if people host the service themselves


PRIVATE_KEY = "private key"

_AWS = ("amazonaws.com", "amazon.com", "api.aws")
_GITHUB = ("github.com", "githubusercontent.com", "ghcr.io", "ghe.com", "github.ai", "githubcopilot.com")
_GOOGLE = ("googleapis.com", "google.com", "gcr.io", "pkg.dev", "run.app", "cloudfunctions.net", "firebaseio.com")
_DOCKER = ("docker.com", "docker.io")
_SHOPIFY = ("myshopify.com", "shopify.com")
_STRIPE = ("stripe.com", "clerk.com", "clerk.dev", "workos.com", "paystack.co")  # the others' keys look the same
_DISCORD = ("discord.com", "discordapp.com")

PROVIDERS = (
    Provider("Anthropic API key", ("sk-ant-",), r"[a-z]{3,8}\d\d-[\w-]{32,}", ("anthropic.com", "claude.ai")),
    Provider("OpenAI API key", ("sk-proj-", "sk-svcacct-", "sk-admin-"), r"[\w-]{40,}", ("openai.com",)),
    Provider("OpenAI API key", ("sk-",), r"[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20}", ("openai.com",)),
    Provider("OpenRouter API key", ("sk-or-v1-",), r"[0-9a-f]{64}", ("openrouter.ai",)),
    Provider("API key", ("sk-",), r"[A-Za-z0-9]{32,}"),
    Provider("AWS access key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b", _AWS),
    Provider("Amazon Bedrock key", ("ABSK",), r"[A-Za-z0-9+/]{109,269}={0,2}", _AWS),
    Provider("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{36,}", _GITHUB),
    Provider("GitHub token", ("github_pat_",), r"\w{60,}", _GITHUB),
    Provider(
        "GitLab token", ("glpat-", "glrt-", "gldt-", "glptt-", "gloas-", "glagent-"), r"[\w-]{20,}(?:\.\w{2,9}){0,2}"
    ),
    Provider("Google API key", ("AIza",), r"[\w-]{35}(?![\w-])", _GOOGLE),
    Provider("Google API key", ("AQ.Ab8RN6",), r"[\w-]{44}", _GOOGLE),
    Provider("Google OAuth secret", ("GOCSPX-",), r"[\w-]{28}", _GOOGLE),
    Provider("Google access token", ("ya29.",), r"[\w.-]{50,}", _GOOGLE),
    Provider("Stripe key", ("sk_live_", "rk_live_", "sk_test_", "rk_test_"), r"[A-Za-z0-9]{20,}", _STRIPE),
    Provider("webhook signing secret", ("whsec_",), r"[A-Za-z0-9+/]{32,}=?"),
    Provider("Slack token", ("xox",), r"[abceoprs]-\d[A-Za-z0-9-]{20,}", ("slack.com",)),
    Provider("Slack token", ("xapp-",), r"\d-[A-Za-z0-9-]{30,}", ("slack.com",)),
    Provider("Slack webhook", ("hooks.slack.com/services/",), r"T\w{6,}/B\w{6,}/\w{20,}", ("slack.com",)),
    Provider("Discord webhook", ("discord.com/api/webhooks/",), r"\d{17,20}/[\w-]{60,}", _DISCORD),
    Provider("npm token", ("npm_",), r"[A-Za-z0-9]{36}\b", ("npmjs.org", "npmjs.com", "yarnpkg.com")),
    Provider("PyPI token", ("pypi-AgE",), r"[\w-]{50,}", ("pypi.org",)),
    Provider("RubyGems key", ("rubygems_",), r"[0-9a-f]{48}", ("rubygems.org",)),
    Provider("Docker Hub token", ("dckr_pat_", "dckr_oat_"), r"[\w-]{27,}", _DOCKER),
    Provider("Hugging Face token", ("hf_",), r"[A-Za-z0-9]{34}\b", ("huggingface.co", "huggingface.cloud", "hf.space")),
    Provider("Groq API key", ("gsk_",), r"[A-Za-z0-9]{52}", ("groq.com",)),
    Provider("xAI API key", ("xai-",), r"[A-Za-z0-9]{70,}", ("x.ai",)),
    Provider("Perplexity API key", ("pplx-",), r"[A-Za-z0-9]{48}", ("perplexity.ai",)),
    Provider("Replicate token", ("r8_",), r"[A-Za-z0-9]{37}\b", ("replicate.com",)),
    Provider("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43}", ("sendgrid.com", "sendgrid.net")),
    Provider("DigitalOcean token", ("dop_v1_", "doo_v1_", "dor_v1_"), r"[0-9a-f]{64}", ("digitalocean.com",)),
    Provider("Shopify token", ("shpat_", "shpss_", "shpca_", "shppa_"), r"[0-9a-fA-F]{32}", _SHOPIFY),
    Provider("Supabase key", ("sbp_", "sb_secret_"), r"[\w-]{31,}", ("supabase.com", "supabase.co")),
    Provider("Linear API key", ("lin_api_",), r"[A-Za-z0-9]{40}", ("linear.app",)),
    Provider("Notion token", ("ntn_",), r"[A-Za-z0-9]{46}", ("notion.com",)),
    Provider("Atlassian token", ("ATATT3",), r"[\w=-]{100,}", ("atlassian.net", "atlassian.com", "bitbucket.org")),
    Provider("Cloudflare token", ("cfut_", "cfat_"), r"[A-Za-z0-9]{48}", ("cloudflare.com",)),
    Provider("Vercel token", ("vcp_", "vck_", "vca_", "vci_", "vcr_"), r"[\w-]{56}", ("vercel.com", "vercel.sh")),
    Provider("Heroku API key", ("HRKU-",), r"[\w-]{60}", ("heroku.com",)),
    Provider("Neon API key", ("napi_",), r"[A-Za-z0-9]{64}", ("neon.tech", "neon.com")),
    Provider("PlanetScale secret", ("pscale_tkn_", "pscale_pw_"), r"[\w=.-]{32,64}", ("planetscale.com", "psdb.cloud")),
    Provider("Resend API key", ("re_",), r"[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b", ("resend.com",)),
    Provider("Sentry token", ("sntryu_",), r"[0-9a-f]{64}"),
    Provider("Databricks token", ("dapi",), r"[0-9a-f]{32}\b"),
    Provider("Vault token", ("hvs.", "hvb."), r"[\w-]{24,}"),
    Provider("age secret key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{58}"),
)

# Apprise's addresses, which hold their service's token. A link that opens an app has a query or no such token.
_SERVICES = (
    "slack discord tgram msteams workflows gchat mmost mmosts pover pbul gotify gotifys pagerduty opsgenie zulip "
    "ntfy ntfys"
)
NOTIFICATION = Provider(
    "notification URL", tuple(f"{name}://" for name in _SERVICES.split()), r"[\w@:./-]{0,200}?[\w-]{20}[\w@:./-]*+"
)
# Its key starts with the bot's number, which `patterns` adds to the match.
TELEGRAM = Provider("Telegram bot token", (":AA",), r"[\w-]{33}(?![\w-])", ("telegram.org",))

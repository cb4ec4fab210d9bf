"""The model providers that a credential can name. `<…>` in an address is for the user to fill in."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit


@dataclass(frozen=True, slots=True)
class Provider:
    id: str
    label: str
    base_url: str
    # The provider's id in genai-prices. None for a self-hosted server, or a provider that it does not list.
    price_list: str | None
    protocol: Literal["openai", "anthropic"] = "openai"
    token_limit_field: str = "max_tokens"
    needs_key: bool = True
    concurrency: int = 32
    # Some providers refuse a request that has a seed.
    takes_seed: bool = False


NEWER_LIMIT_FIELD = "max_completion_tokens"

PROVIDERS = {
    provider.id: provider
    for provider in [
        Provider(
            "openai",
            "OpenAI",
            "https://api.openai.com/v1",
            "openai",
            token_limit_field=NEWER_LIMIT_FIELD,
            takes_seed=True,
        ),
        Provider("anthropic", "Anthropic", "https://api.anthropic.com", "anthropic", protocol="anthropic"),
        Provider("custom", "Custom endpoint", "", None, needs_key=False, takes_seed=True),
        Provider(
            "ollama", "Ollama", "http://localhost:11434/v1", None, needs_key=False, takes_seed=True, concurrency=2
        ),
        Provider("vllm", "vLLM", "http://<host>:8000/v1", None, needs_key=False, takes_seed=True),
        Provider(
            "azure",
            "Azure OpenAI",
            "https://<resource>.openai.azure.com/openai/v1",
            "azure",
            token_limit_field=NEWER_LIMIT_FIELD,
        ),
        Provider("baseten", "Baseten", "https://inference.baseten.co/v1", "baseten"),
        Provider(
            "bedrock",
            "AWS Bedrock",
            "https://bedrock-runtime.<region>.amazonaws.com/openai/v1",
            "aws",
            token_limit_field=NEWER_LIMIT_FIELD,
        ),
        Provider("cerebras", "Cerebras", "https://api.cerebras.ai/v1", "cerebras"),
        Provider(
            "cloudflare",
            "Cloudflare Workers AI",
            "https://api.cloudflare.com/client/v4/accounts/<account_id>/ai/v1",
            "cloudflare",
        ),
        Provider("cohere", "Cohere", "https://api.cohere.ai/compatibility/v1", "cohere"),
        Provider("deepinfra", "DeepInfra", "https://api.deepinfra.com/v1/openai", None),
        Provider("deepseek", "DeepSeek", "https://api.deepseek.com", "deepseek"),
        Provider("fireworks", "Fireworks AI", "https://api.fireworks.ai/inference/v1", "fireworks"),
        Provider("gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "google"),
        Provider("groq", "Groq", "https://api.groq.com/openai/v1", "groq"),
        Provider("mistral", "Mistral", "https://api.mistral.ai/v1", "mistral"),
        Provider("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "openrouter"),
        Provider("perplexity", "Perplexity", "https://api.perplexity.ai", "perplexity"),
        Provider("together", "Together AI", "https://api.together.ai/v1", "together"),
        Provider(
            "vertex",
            "Google Vertex AI",
            "https://aiplatform.googleapis.com/v1/projects/<project>/locations/global/endpoints/openapi",
            "google",
        ),
        Provider("xai", "xAI", "https://api.x.ai/v1", "x-ai"),
    ]
}
# The hosts that only a provider can point elsewhere.
OWN_HOSTS = {
    host
    for provider in PROVIDERS.values()
    if provider.needs_key and "<" not in (host := urlsplit(provider.base_url).netloc)
}

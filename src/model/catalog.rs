//! The built-in providers. This table is the only place that names a model.

use crate::config::Api;

#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    /// As its maker writes it.
    pub title: &'static str,
    pub(super) api: Api,
    /// Empty where each user has a server of their own.
    pub(super) url: &'static str,
    pub url_variable: &'static str,
    /// The first that is set counts.
    pub key_variables: &'static [&'static str],
    /// A size that all of its current models hold.
    pub(super) context: u32,
    /// The light, medium and heavy model for a user who names none.
    pub defaults: Option<[&'static str; 3]>,
}

/// In the order in which their keys are looked for.
pub const PROVIDERS: &[Provider] = &[
    Provider {
        name: "anthropic",
        title: "Anthropic",
        api: Api::Anthropic,
        url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        context: 200_000,
        defaults: Some(["claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"]),
    },
    Provider {
        name: "openai",
        title: "OpenAI",
        api: Api::Responses,
        url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        key_variables: &["OPENAI_API_KEY"],
        context: 200_000,
        defaults: Some(["gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol"]),
    },
    Provider {
        name: "gemini",
        title: "Google Gemini",
        api: Api::Gemini,
        url: "https://generativelanguage.googleapis.com",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        context: 1_000_000,
        defaults: Some(["gemini-flash-latest", "gemini-flash-latest", "gemini-pro-latest"]),
    },
    Provider {
        name: "openrouter",
        title: "OpenRouter",
        api: Api::Chat,
        url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
        context: 128_000,
        defaults: Some(["openrouter/auto"; 3]),
    },
    Provider {
        name: "azure",
        title: "Azure OpenAI",
        api: Api::Chat,
        url: "",
        url_variable: "AZURE_OPENAI_ENDPOINT",
        key_variables: &["AZURE_OPENAI_API_KEY"],
        context: 128_000,
        // Users name their own deployments.
        defaults: None,
    },
    Provider {
        name: "ollama",
        title: "Ollama",
        api: Api::Ollama,
        url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
        context: 128_000,
        defaults: Some(["qwen2.5-coder:7b"; 3]),
    },
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }

    pub fn is_ollama(&self) -> bool {
        self.api == Api::Ollama
    }
}

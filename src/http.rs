//! The HTTP clients that models and forges share.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::Client;
use reqwest::redirect::Policy;
use tokio::sync::OnceCell;
use url::{Host, Url};

use crate::process;

/// A client for requests to `url`, with the system's proxy and root certificates.
///
/// It follows a redirect only within one origin, so no header reaches another host; any other
/// redirect comes back as its 3xx response. It limits only the time to connect. Each kind of
/// client is built at its first use, since reading the root certificates is slow.
pub async fn client(url: &Url) -> Result<Client> {
    static CLIENTS: [OnceCell<Client>; 4] = [const { OnceCell::const_new() }; 4];
    let (is_direct, is_plain) = (is_loopback(url), url.scheme() == "http");
    let cell = &CLIENTS[usize::from(is_direct) * 2 + usize::from(is_plain)];
    let built = cell.get_or_try_init(|| process::blocking(move || build(is_direct, is_plain)));
    built.await.cloned()
}

fn build(is_direct: bool, is_plain: bool) -> Result<Client> {
    // Fails only when a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far smaller")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder = || {
        let builder = Client::builder()
            .user_agent(concat!("prelook/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .redirect(within_one_origin());
        if is_direct { builder.no_proxy() } else { builder }
    };
    let without_roots = || builder().tls_certs_only([]).build();
    let client = match (is_plain, is_direct) {
        (true, true) => without_roots(),
        // The proxy may speak TLS where the server does not.
        (true, false) => builder().build().or_else(|_| without_roots()),
        (false, _) => builder().build(),
    };
    client.context(
        "cannot set up HTTPS; install the system's root certificates, or set SSL_CERT_FILE",
    )
}

fn within_one_origin() -> Policy {
    Policy::custom(|attempt| {
        let visited = attempt.previous();
        let is_same = visited.first().is_some_and(|first| first.origin() == attempt.url().origin());
        if is_same && visited.len() <= 5 { attempt.follow() } else { attempt.stop() }
    })
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// The innermost cause of a failed request, such as "Connection refused". It holds no URL.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

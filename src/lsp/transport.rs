//! Reads stdin, and passes on only what the protocol library can decode.
//!
//! The library stops serving at the first message that it cannot decode. Here such a message
//! becomes a request for [`MALFORMED`], whose answer is the error.

use std::io::{BufRead, Read};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tower_lsp_server::jsonrpc::{Id, Request, Response};

pub const MALFORMED: &str = "prelook/malformed";

const LENGTH_HEADER: &str = "content-length:";
const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_MESSAGE_BYTES: u64 = 256 << 20;

pub fn input() -> impl AsyncRead + Unpin {
    let (mut writer, reader) = tokio::io::duplex(64 << 10);
    // Not a task: a blocked read cannot be cancelled, and would hold up the runtime's end.
    std::thread::spawn(move || {
        futures::executor::block_on(async {
            let mut stdin = std::io::stdin().lock();
            while let Some(body) = next_message(&mut stdin) {
                let header = format!("Content-Length: {}\r\n\r\n", body.len());
                if writer.write_all(&[header.as_bytes(), &body].concat()).await.is_err() {
                    break;
                }
            }
        });
    });
    reader
}

/// `None` at the end of the input.
fn next_message(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let Some(length) = read_headers(input)? else {
        return Some(complaint(Id::Null, "it has no valid Content-Length header"));
    };
    if length > MAX_MESSAGE_BYTES {
        std::io::copy(&mut input.take(length), &mut std::io::sink()).ok()?;
        return Some(complaint(Id::Null, "it is larger than 256 MB"));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    (body.len() as u64 == length).then(|| checked(body))
}

/// The length that the headers give, if they give one.
fn read_headers(input: &mut impl BufRead) -> Option<Option<u64>> {
    let (mut length, mut has_begun) = (None, false);
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if line.trim().is_empty() {
            if has_begun {
                return Some(length);
            }
            continue;
        }
        has_begun = true;
        // What is left of a broken message may stand before the header.
        if let Some((_, value)) = line.rsplit_once(LENGTH_HEADER) {
            length = value.trim().parse().ok();
        }
    }
}

fn checked(mut body: Vec<u8>) -> Vec<u8> {
    // Neovim sends a buffer's bytes as they are. One byte for each keeps its positions right.
    let mut valid = 0;
    while let Err(error) = std::str::from_utf8(&body[valid..]) {
        valid += error.valid_up_to();
        body[valid] = b'?';
    }
    let message: Value = match serde_json::from_slice(&body) {
        Ok(message) => message,
        Err(error) => return complaint(Id::Null, &format!("it is not JSON ({error})")),
    };
    let id = Id::deserialize(&message["id"]).unwrap_or(Id::Null);
    let is_request = message.get("method").is_some();
    if is_request && Request::deserialize(&message).is_ok()
        || !is_request && Response::deserialize(&message).is_ok()
    {
        body
    } else if !is_request && id != Id::Null {
        // An answer that cannot be read must still end the wait for it.
        let error = json!({ "code": -32603, "message": "an answer that could not be read" });
        json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string().into()
    } else {
        complaint(id, "it is not a JSON-RPC 2.0 message")
    }
}

fn complaint(id: Id, cause: &str) -> Vec<u8> {
    let params = json!({ "cause": cause });
    json!({ "jsonrpc": "2.0", "id": id, "method": MALFORMED, "params": params }).to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_comes_in_only_messages_go_out() {
        let good = r#"{"jsonrpc":"2.0","method":"a"}"#;
        let framed = format!("Content-Length: {}\r\n\r\n{good}", good.len());
        let pieces: [&[u8]; 8] =
            [framed.as_bytes(), b"Content-Length: ", b"7", b"\r\n", b"{", b"[]", b"\xff", b"x"];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let noise = (0..random.usize(..8)).flat_map(|_| pieces[random.usize(..8)]).copied();
            let bytes: Vec<u8> = noise.chain(framed.repeat(200).bytes()).collect();
            let mut input = bytes.as_slice();
            for body in std::iter::from_fn(|| next_message(&mut input)).take(12) {
                serde_json::from_slice::<Request>(&body).unwrap();
            }
            assert!(next_message(&mut input).is_none_or(|body| body == good.as_bytes()));
        }
    }
}

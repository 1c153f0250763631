//! A small HTTP server on loopback, whose handlers can also stall and cut a reply.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Null when the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

/// The way back to the client. The connection closes when the handler returns.
pub struct Reply(TcpStream);

impl Reply {
    pub fn head(&mut self, status: u16, headers: &[(&str, &str)]) {
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        self.write(&format!("HTTP/1.1 {status} Status\r\nconnection: close\r\n{headers}\r\n"));
    }

    /// False once the client has gone.
    pub fn write(&mut self, text: &str) -> bool {
        self.0.write_all(text.as_bytes()).is_ok()
    }

    pub fn send(&mut self, status: u16, headers: &[(&str, &str)], body: &str) {
        self.head(status, &[headers, &[("content-length", &body.len().to_string())]].concat());
        self.write(body);
    }

    pub fn json(&mut self, status: u16, body: &Value) {
        self.send(status, &[("content-type", "application/json")], &body.to_string());
    }

    /// Says nothing until the client hangs up.
    pub fn stall(&mut self) {
        while self.0.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
    }
}

pub struct Server {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// Each request gets a thread of its own.
    pub fn start(handle: impl Fn(&Request, &mut Reply) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self { address, requests: Arc::default(), stopped: Arc::default() };
        let (requests, stopped) = (server.requests.clone(), server.stopped.clone());
        let handle = Arc::new(handle);
        std::thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (requests, handle) = (requests.clone(), handle.clone());
                std::thread::spawn(move || {
                    stream.set_nodelay(true).ok();
                    if let Some(request) = read_request(&stream) {
                        requests.lock().unwrap().push(request.clone());
                        handle(&request, &mut Reply(stream));
                    }
                });
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        TcpStream::connect(self.address).ok();
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let first = lines.next()?;
    let mut words = first.split(' ').map(str::to_owned);
    let headers = lines
        .map_while(|line| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        })
        .collect();
    let mut request =
        Request { method: words.next()?, target: words.next()?, headers, body: Vec::new() };
    request.body = vec![0; request.header("content-length").map_or(Some(0), |n| n.parse().ok())?];
    reader.read_exact(&mut request.body).ok()?;
    Some(request)
}

//! An HTTP server that passes requests on to a backend, and spoils those that it is told to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub(super) struct Request {
    /// The request line and the headers, without the blank line.
    pub(super) head: String,
    body: Vec<u8>,
}

impl Request {
    pub(super) fn line(&self) -> &str {
        self.head.lines().next().unwrap_or_default()
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        head.truncate(head.len() - 2);
        let mut request = Self { head, body: Vec::new() };
        request.body.resize(request.header("content-length").map_or(0, |n| n.parse().unwrap()), 0);
        reader.read_exact(&mut request.body)?;
        Ok(request)
    }

    /// The reply of another server.
    pub(super) fn forward(&self, to: SocketAddr) -> io::Result<Vec<u8>> {
        let (mut stream, mut reply) = (TcpStream::connect(to)?, Vec::new());
        stream.write_all(
            &[self.head.as_bytes(), b"Connection: close\r\n\r\n", &self.body].concat(),
        )?;
        stream.read_to_end(&mut reply)?;
        Ok(reply)
    }
}

pub(super) fn reply(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let len = body.len();
    let head = format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {len}\r\n{headers}\r\n"
    );
    [head.as_bytes(), body].concat()
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// Says nothing until the client gives up.
    Stall,
    /// Sends half of the reply, and then nothing.
    StallMidway,
    /// Sends half of the reply, and hangs up.
    Cut,
    /// Answers with this status, and a body that repeats the request, as S3 does.
    Status(u16),
}

type Spoil = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

#[derive(Default)]
struct State {
    spoil: Option<Spoil>,
    log: Vec<Request>,
}

pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub(super) fn start(
        backend: impl Fn(&Request) -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let (state, backend) = (proxy.state.clone(), Arc::new(backend));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, backend) = (state.clone(), backend.clone());
                thread::spawn(move || serve(stream, &state, &*backend));
            }
        });
        proxy
    }

    pub(super) fn spoil(&self, spoil: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.state.lock().unwrap().spoil = Some(Box::new(spoil));
    }

    /// Spoils the first request, the third, and so on.
    pub(super) fn spoil_every_other(&self, fault: Fault) {
        let mut turns = [Some(fault), None].into_iter().cycle();
        self.spoil(move |_| turns.next().flatten());
    }

    /// The requests since the last call.
    pub(super) fn take_log(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().log)
    }
}

fn serve(
    mut stream: TcpStream,
    state: &Mutex<State>,
    backend: &dyn Fn(&Request) -> io::Result<Vec<u8>>,
) -> io::Result<()> {
    let request = Request::read(&stream)?;
    let fault = {
        let mut state = state.lock().unwrap();
        state.log.push(Request { head: request.head.clone(), body: Vec::new() });
        state.spoil.as_mut().and_then(|spoil| spoil(&request))
    };
    let mut bytes = match fault {
        Some(Fault::Stall) => Vec::new(),
        Some(Fault::Status(status)) => {
            let body = format!("<Error><Code>Spoiled</Code>{}</Error>", request.head);
            reply(status, "", body.as_bytes())
        }
        _ => backend(&request)?,
    };
    if let Some(Fault::Cut | Fault::StallMidway) = fault {
        bytes.truncate(bytes.len() / 2);
    }
    stream.write_all(&bytes)?;
    if let Some(Fault::Stall | Fault::StallMidway) = fault {
        io::copy(&mut stream, &mut io::sink())?;
    }
    stream.shutdown(Shutdown::Both)
}

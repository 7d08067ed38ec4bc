//! Reading from a web server, and from clouds as far as they behave like one.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::TryStreamExt;
use vortex_array_core::ErrorKind;
use vortex_file::{ReadOptions, Scan};
use vortex_store::{Found, Location, StoreOptions};

use super::proxy::{Proxy, Request, reply};
use super::{FILE, assert_reads_whole, entry, expected, message, read, read_entry};

/// What is served under any name but `missing`.
#[derive(Clone)]
pub(super) struct Content {
    pub(super) bytes: Bytes,
    /// The headers that tell its version.
    pub(super) version: &'static str,
    has_ranges: bool,
}

pub(super) const FIRST: &str = "ETag: \"1\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n";

pub(super) struct Site {
    pub(super) proxy: Proxy,
    pub(super) content: Arc<Mutex<Content>>,
}

impl Site {
    pub(super) fn new() -> Self {
        let content = Content { bytes: FILE.clone(), version: FIRST, has_ranges: true };
        let content = Arc::new(Mutex::new(content));
        let served = content.clone();
        Self {
            proxy: Proxy::start(move |request| Ok(served.lock().unwrap().serve(request))),
            content,
        }
    }

    pub(super) fn file(&self) -> Location {
        format!("http://{}/a.vortex", self.proxy.address).parse().unwrap()
    }
}

impl Content {
    fn serve(&self, request: &Request) -> Vec<u8> {
        let size = self.bytes.len();
        if request.line().contains("/missing") {
            return reply(404, "", b"");
        }
        let Some(range) = request.header("range").filter(|_| self.has_ranges) else {
            let mut whole = reply(200, self.version, &self.bytes);
            whole.truncate(whole.len() - if request.line().starts_with("HEAD") { size } else { 0 });
            return whole;
        };
        let (start, end) = match range["bytes=".len()..].split_once('-').unwrap() {
            ("", len) => (size.saturating_sub(len.parse().unwrap()), size),
            (first, last) => (first.parse().unwrap(), size.min(last.parse::<usize>().unwrap() + 1)),
        };
        if start >= end {
            return reply(416, "", b"");
        }
        let headers =
            format!("{}Content-Range: bytes {start}-{}/{size}\r\n", self.version, end - 1);
        reply(206, &headers, &self.bytes[start..end])
    }
}

#[test]
fn each_kind_of_scan_takes_few_requests() {
    type Narrow = fn(Scan) -> Scan;
    let scans: [(Narrow, usize); 4] = [
        (|scan| scan, 2),
        (|scan| scan.with_limit(10), 2),
        (|scan| scan.with_predicate("key = 30000".parse().unwrap()), 3),
        (|scan| scan.with_predicate("key < 0".parse().unwrap()), 1),
    ];
    let site = Site::new();
    for (narrow, most) in scans {
        assert!(read_entry(&entry(&site.file()).unwrap(), narrow).unwrap() == expected(narrow));
        let log = site.proxy.take_log();
        assert!(log.len() <= most, "{log:#?}");
    }
}

#[test]
fn every_way_of_reading_agrees() {
    let site = Site::new();
    let (entry, whole) = (entry(&site.file()).unwrap(), expected(|scan| scan));
    let file = entry.open(&ReadOptions::new().with_threads(1)).unwrap();
    assert!(file.scan().batches().unwrap().map(Result::unwrap).eq(whole.clone()));

    // Blocking calls must work inside a runtime too.
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let streamed: Vec<_> = runtime.block_on(async {
        assert_reads_whole(&site.file());
        entry.stream(file.scan().splits().unwrap()).try_collect().await.unwrap()
    });
    assert!(streamed == whole);

    let mut bytes = Vec::new();
    site.file().reader().unwrap().read_to_end(&mut bytes).unwrap();
    assert!(bytes == *FILE);
}

#[test]
fn all_threads_of_a_pool_can_scan_at_once() {
    let site = Site::new();
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let entry = entry(&site.file()).unwrap();
    let file = entry.open(&ReadOptions::new().with_pool(pool.clone())).unwrap();
    let rows = pool.broadcast(|_| {
        entry
            .run(file.scan().splits().unwrap())
            .map(|batch| batch.unwrap().num_rows())
            .sum::<usize>()
    });
    assert_eq!(rows, [100_000; 2]);
}

#[test]
fn a_url_is_sent_as_written_and_its_password_as_a_header() {
    let site = Site::new();
    let url = format!("http://me:p%40ss@{}/a%2Fb//c%3D1?sig=x%2By", site.proxy.address);
    assert_reads_whole(&url.parse().unwrap());
    for request in site.proxy.take_log() {
        assert_eq!(request.line(), "GET /a%2Fb//c%3D1?sig=x%2By HTTP/1.1");
        assert_eq!(request.header("authorization"), Some("Basic bWU6cEBzcw=="));
    }
}

#[test]
fn a_web_server_is_only_read() {
    let site = Site::new();
    assert!(message(site.file().create().map(|mut out| out.write(b"a"))).contains("only be read"));
    assert!(message(site.file().remove()).contains("only be read"));
    assert!(message(site.file().list(|_| true)).contains("no listing"));
    assert!(site.proxy.take_log().is_empty());
}

#[test]
fn missing_empty_and_damaged_files_are_told_apart() {
    let site = Site::new();
    let missing = site.file().parent().unwrap().join("missing").unwrap();
    assert!(matches!(missing.find().unwrap(), Found::Nothing));
    let error = missing.open(&ReadOptions::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));

    site.content.lock().unwrap().bytes = Bytes::new();
    assert_eq!(entry(&site.file()).unwrap().size(), 0);
    assert!(message(read(&site.file())).contains("not a Vortex file"));

    let mut damaged = FILE.to_vec();
    damaged[50_000] ^= 1;
    site.content.lock().unwrap().bytes = damaged.into();
    assert_eq!(read(&site.file()).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn a_server_without_ranges_serves_small_files_only() {
    let site = Site::new();
    site.content.lock().unwrap().has_ranges = false;
    assert_reads_whole(&site.file());
    site.content.lock().unwrap().bytes = vec![0; 33 << 20].into();
    assert!(message(read(&site.file())).contains("does not serve ranges"));
}

#[test]
fn each_cloud_asks_in_its_own_way() {
    let site = Site::new();
    let endpoint = format!("http://{}", site.proxy.address);
    let clouds = [
        (
            "s3",
            vec![
                ("endpoint", &*endpoint),
                ("access_key_id", "id"),
                ("secret_access_key", "secret"),
            ],
            "AWS4-",
        ),
        ("gs", vec![("base_url", &*endpoint), ("bearer_token", "token")], "Bearer token"),
        (
            "az",
            vec![("endpoint", &*endpoint), ("account_name", "me"), ("account_key", "a2V5")],
            "SharedKey me:",
        ),
    ];
    for (scheme, options, authorization) in clouds {
        let location: Location = format!("{scheme}://bucket/a").parse().unwrap();
        assert_reads_whole(&location.with_options(StoreOptions::from_iter(options)));
        for request in site.proxy.take_log() {
            assert!(request.line().contains(" /bucket/a "), "{request:?}");
            assert!(request.header("authorization").unwrap().starts_with(authorization));
        }
    }
}

#[cfg(unix)]
#[test]
#[expect(unsafe_code)]
fn a_child_of_fork_reads_what_its_parent_opened() {
    let site = Site::new();
    let entry = entry(&site.file()).unwrap();
    let file = entry.open(&ReadOptions::new().with_threads(1)).unwrap();
    let rows =
        || entry.run(file.scan().splits().unwrap()).flatten().map(|b| b.num_rows()).sum::<usize>();
    assert_eq!(rows(), 100_000);
    let mut status = -1;
    // SAFETY: the child only reads, which is what is tested, and leaves without unwinding or
    // running destructors. The alarm ends it if it hangs.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(120);
                let rows = std::panic::catch_unwind(std::panic::AssertUnwindSafe(rows));
                libc::_exit(i32::from(rows.ok() != Some(100_000)))
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!((status, rows()), (0, 100_000));
}

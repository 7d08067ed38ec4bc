//! Servers that fail, and objects that change.

use vortex_array_core::ErrorKind;
use vortex_store::{Entry, Location, StoreOptions};

use super::proxy::{Fault, Proxy, reply};
use super::web::{FIRST, Site};
use super::{FILE, assert_reads_whole, entry, message, read, read_entry};

const FAULTS: [(Fault, &str); 4] = [
    (Fault::Status(503), "503 Service Unavailable"),
    (Fault::Cut, "the connection failed"),
    (Fault::Stall, "did not answer in time"),
    (Fault::StallMidway, "did not answer in time"),
];

/// A fault that passes is retried, and one that lasts is named. The location holds `FILE`.
pub(super) fn check_reads_through_faults(
    proxy: &Proxy,
    location: &Location,
    options: StoreOptions,
) {
    let options = options.with("read_timeout", "1s");
    let patient = location.clone().with_options(options.clone());
    let impatient = location.clone().with_options(options.with("max_retries", "0"));
    for (fault, words) in FAULTS {
        proxy.take_log();
        proxy.spoil_every_other(fault);
        assert_reads_whole(&patient);
        assert!(proxy.take_log().len() >= 4, "{fault:?}");

        proxy.spoil(move |_| Some(fault));
        let message = message(read(&impatient));
        assert!(message.contains(words), "{fault:?}: {message}");
    }
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_named() {
    let site = Site::new();
    check_reads_through_faults(&site.proxy, &site.file(), StoreOptions::new());
}

#[test]
fn a_replaced_object_is_an_error() {
    const DAY_1: &str = "Last-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n";
    const DAY_2: &str = "Last-Modified: Fri, 02 Jan 2026 00:00:00 GMT\r\n";
    let changes = [
        (FIRST, "ETag: \"2\"\r\n", FILE.len()),
        (DAY_1, DAY_2, FILE.len()),
        ("", "", FILE.len() - 1),
        ("", "", 1),
    ];
    for (before, after, size) in changes {
        let site = Site::new();
        site.content.lock().unwrap().version = before;
        let entry = entry(&site.file()).unwrap();
        let mut content = site.content.lock().unwrap();
        (content.version, content.bytes) = (after, FILE.slice(..size));
        drop(content);
        assert!(message(read_entry(&entry, |scan| scan)).contains("was replaced"));
    }
}

#[test]
fn an_entry_keeps_its_version_in_another_process() {
    let site = Site::new();
    let found = entry(&site.file()).unwrap();
    let copy = Entry::new(site.file(), "a".into(), found.size(), found.version());
    assert!(read_entry(&copy, |scan| scan).is_ok());
    let copy = Entry::new(site.file(), "a".into(), found.size(), found.version());
    site.content.lock().unwrap().version = "ETag: \"2\"\r\n";
    assert!(message(read_entry(&copy, |scan| scan)).contains("was replaced"));
}

#[test]
fn no_message_holds_a_credential() {
    let site = Site::new();
    let address = site.proxy.address;
    let once = StoreOptions::new().with("max_retries", "0");
    let keys = once.clone().with("endpoint", format!("http://{address}"));
    let keys = keys.with("access_key_id", "HIDDEN1").with("secret_access_key", "HIDDEN2");
    let locations = [
        (format!("http://HIDDEN:HIDDEN@{address}/a?signature=HIDDEN"), once),
        ("s3://bucket/a".into(), keys.with("session_token", "HIDDEN3")),
    ];
    for (url, options) in locations {
        let location = Location::parse(url).unwrap().with_options(options.clone());
        assert!(!format!("{location} {location:?} {options:?}").contains("HIDDEN"));
        for fault in [Fault::Status(400), Fault::Status(403), Fault::Status(500), Fault::Cut] {
            site.proxy.spoil(move |_| Some(fault));
            let message = message(read(&location));
            assert!(!message.contains("HIDDEN"), "{message}");
        }
    }
}

#[test]
fn a_wrong_setting_is_named_before_any_request() {
    let site = Site::new();
    let endpoint = format!("http://{}", site.proxy.address);
    let valid =
        [("endpoint", &*endpoint), ("access_key_id", "id"), ("secret_access_key", "secret")];
    let faults = [
        ("access_key_id", "HIDDEN\r", "AWS_ACCESS_KEY_ID has a control character"),
        ("endpoint", &endpoint["http://".len()..], "AWS_ENDPOINT is not a URL"),
        ("region", "us east", "AWS_REGION may hold only"),
        ("regoin", "us-east-1", "no option \"regoin\""),
        ("max_retries", "many", "not a count"),
        ("timeout", "soon", "soon"),
    ];
    for (key, value, words) in faults {
        let options = StoreOptions::from_iter(valid).with(key, value);
        let message =
            message(Location::parse("s3://bucket/a").unwrap().with_options(options).find());
        assert!(message.contains(words) && !message.contains("HIDDEN"), "{message}");
    }
    assert!(site.proxy.take_log().is_empty());
}

fn bucket_at(proxy: &Proxy) -> Location {
    let endpoint = format!("http://{}", proxy.address);
    let options = [("endpoint", &*endpoint), ("access_key_id", "id"), ("secret_access_key", "key")];
    Location::parse("s3://bucket/a").unwrap().with_options(StoreOptions::from_iter(options))
}

#[test]
fn a_write_outlasts_an_outage_of_more_than_ten_attempts() {
    let proxy = Proxy::start(|_| Ok(reply(200, FIRST, b"")));
    let mut faults = [Fault::Status(503), Fault::Cut].into_iter().cycle().take(11);
    proxy.spoil(move |_| faults.next());
    bucket_at(&proxy).create().unwrap().commit().unwrap();
    assert_eq!(proxy.take_log().len(), 12);
}

#[test]
fn a_listing_that_is_cut_short_without_a_token_is_an_error() {
    let page = b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>";
    let proxy = Proxy::start(|_| Ok(reply(200, "", page)));
    assert!(message(bucket_at(&proxy).list(|_| true)).contains("cut a listing short"));
}

#[test]
fn a_store_that_refuses_or_ignores_conditions_creates_nothing() {
    for status in [200, 501] {
        let proxy = Proxy::start(move |_| Ok(reply(status, FIRST, b"")));
        assert_eq!(bucket_at(&proxy).create_new(b"a").unwrap_err().kind(), ErrorKind::Unsupported);
        assert!(proxy.take_log().iter().all(|request| !request.line().contains("/bucket/a ")));
    }
}

#[test]
fn a_redirect_passes_no_credential_on() {
    let site = Site::new();
    let target = format!("Location: {}\r\n", site.file());
    let first = Proxy::start(move |_| Ok(reply(302, &target, b"")));
    assert_reads_whole(&format!("http://me:pass@{}/a?sig=HIDDEN", first.address).parse().unwrap());
    for request in site.proxy.take_log() {
        assert!(!request.head.contains("HIDDEN") && request.header("authorization").is_none());
    }
}

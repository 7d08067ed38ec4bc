//! The text of URLs. Nothing here makes a request.

use vortex_store::Location;

use super::message;

fn url(text: &str) -> Location {
    text.parse().unwrap()
}

#[test]
fn a_key_is_literal() {
    let file = url("S3://bucket/lake/").join("at=09%3A30/a b?#*.vortex").unwrap();
    assert_eq!(file.to_string(), "s3://bucket/lake/at=09%3A30/a b?#*.vortex");
    assert_eq!(Location::parse(file.to_unredacted()).unwrap(), file);
    assert_eq!(file.file_name().unwrap(), "a b?#*.vortex");
    assert!(file.as_path().is_none() && !file.ends_with_slash());
}

#[test]
fn parents_end_at_the_bucket_or_the_host() {
    for root in ["gs://bucket/", "https://host.invalid/"] {
        let parents = std::iter::successors(url(&format!("{root}a/b")).parent(), Location::parent);
        assert_eq!(Vec::from_iter(parents), [url(&format!("{root}a/")), url(root)]);
    }
}

#[test]
fn the_query_is_no_part_of_a_name() {
    let file = url("https://host.invalid/a%20b.vortex?signature=1");
    assert_eq!(file.file_name().unwrap(), "a b.vortex");
    assert_eq!(file.to_unredacted(), "https://host.invalid/a%20b.vortex?signature=1");
}

#[cfg(unix)]
#[test]
fn a_file_url_is_a_path() {
    assert_eq!(url("file:///lake/a%20b"), url("/lake/a b"));
}

#[test]
fn a_malformed_url_is_not_quoted() {
    let urls = [
        "s3://",
        "s3://id:HID/DEN@bucket/a",
        "s3://b//HID",
        "s3://b/../HID",
        "http://a:HID@/",
        "ftp://HID",
    ];
    for text in urls {
        assert!(!message(Location::parse(text)).contains("HID"), "{text}");
    }
}

#[test]
fn any_url_can_be_redacted() {
    let urls = [
        "s3://id:HID/DEN@bucket/a",
        "http://a:HID@HID@/",
        "http://a:HID?HID@host/a",
        "https://host:port/a?by=me@HID&sig=HID",
        "ftp://host/a#HID",
    ];
    for text in urls {
        assert!(!vortex_store::redact(text).contains("HID"), "{text}");
    }
    assert_eq!(vortex_store::redact("lake/a@b?.vortex"), "lake/a@b?.vortex");
}

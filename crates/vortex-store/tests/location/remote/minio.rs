//! S3 as a real server speaks it. `MINIO` names the program, unless it is on the `PATH`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;
use vortex_array_core::Result;
use vortex_store::{Found, Location, StoreOptions};
use walkdir::WalkDir;

use super::faults::check_reads_through_faults;
use super::proxy::{Fault, Proxy};
use super::{FILE, assert_reads_whole, entry, expected, message, read, read_entry};

const KEY: &str = "test-key";
const SECRET: &str = "test-secret";

struct Minio {
    server: Child,
    folder: TempDir,
    proxy: Proxy,
}

impl Minio {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("data/bucket")).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let server = Command::new(env::var_os("MINIO").unwrap_or("minio".into()))
            .args(["server", "--quiet", "--address", &address.to_string()])
            .arg(folder.path().join("data"))
            .envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)])
            .envs(
                ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"]
                    .map(|name| (name, "off")),
            )
            .env("HOME", folder.path())
            .stdout(Stdio::null())
            .spawn()
            .expect("MinIO is installed");
        let minio = Self { server, folder, proxy: Proxy::start(move |it| it.forward(address)) };
        let pause = || thread::sleep(Duration::from_millis(100));
        assert!((0..600).map(|_| pause()).any(|()| is_ready(address)), "MinIO did not start");
        minio
    }

    fn options(&self) -> StoreOptions {
        let options =
            StoreOptions::new().with("endpoint", format!("http://{}", self.proxy.address));
        options
            .with("region", "us-east-1")
            .with("access_key_id", KEY)
            .with("secret_access_key", SECRET)
    }

    fn at(&self, key: &str) -> Location {
        Location::parse(format!("s3://bucket/{key}")).unwrap().with_options(self.options())
    }

    /// The files in which the server keeps unfinished uploads.
    fn unfinished_parts(&self) -> usize {
        let files = WalkDir::new(self.folder.path().join("data/.minio.sys/multipart"));
        files.into_iter().flatten().filter(|file| file.file_type().is_file()).count()
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

fn is_ready(address: SocketAddr) -> bool {
    let Ok(mut stream) = TcpStream::connect(address) else { return false };
    let mut reply = String::new();
    stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n").is_ok()
        && stream.read_to_string(&mut reply).is_ok()
        && reply.contains(" 200 ")
}

fn write(location: &Location, bytes: &[u8]) -> Result<()> {
    let mut output = location.create()?;
    output.write_all(bytes)?;
    output.commit()
}

fn bytes_at(location: &Location) -> Vec<u8> {
    let mut bytes = Vec::new();
    location.reader().unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

/// Two parts and a half.
fn large() -> Vec<u8> {
    FILE.repeat((20 << 20) / FILE.len())
}

#[test]
#[ignore = "needs MinIO"]
fn objects_are_written_listed_read_and_removed() {
    let minio = Minio::start();
    let lake = minio.at("lake");
    let names = ["at=09%3A30/a b+ü?#.vortex", "b.vortex"];
    for name in names {
        write(&lake.join(name).unwrap(), &FILE).unwrap();
    }
    for other in ["lake/_SUCCESS", "lake/_tmp/c", "lake/empty", "lake/d_$folder$", "lakeside"] {
        write(&minio.at(other), b"").unwrap();
    }
    assert!(matches!(lake.find().unwrap(), Found::Folder));
    assert!(matches!(minio.at("").find().unwrap(), Found::Folder));
    assert!(matches!(minio.at("lak").find().unwrap(), Found::Nothing));
    assert_eq!(entry(&minio.at("lake/empty")).unwrap().size(), 0);

    let files = lake.list(|name| !name.starts_with('_')).unwrap();
    let listed: Vec<_> = files.iter().map(|file| file.relative_path()).collect();
    assert_eq!(listed, [names[0], names[1], "empty"]);
    assert!(read_entry(&files[0], |scan| scan).unwrap() == expected(|scan| scan));
    assert_reads_whole(files[0].location());

    write(files[1].location(), &[&FILE[1..], b"!"].concat()).unwrap();
    assert!(message(read_entry(&files[1], |scan| scan)).contains("was replaced"));
    files[1].location().remove().unwrap();
    assert!(matches!(files[1].location().find().unwrap(), Found::Nothing));

    let elsewhere = Location::parse("s3://other/a").unwrap().with_options(minio.options());
    assert!(message(elsewhere.find()).contains("no such bucket"));
}

#[test]
#[ignore = "needs MinIO"]
fn an_upload_is_all_or_nothing() {
    let minio = Minio::start();
    let (file, large) = (minio.at("a"), large());
    write(&file, b"old").unwrap();

    let mut output = file.create().unwrap();
    output.write_all(&large).unwrap();
    assert!(minio.unfinished_parts() > 0);
    assert_eq!(bytes_at(&file), b"old");
    drop(output);
    assert_eq!((bytes_at(&file), minio.unfinished_parts()), (b"old".into(), 0));

    let impatient = file.clone().with_options(minio.options().with("max_retries", "1"));
    for (method, words) in [("PUT", "partNumber=2"), ("POST", "uploadId")] {
        minio.proxy.spoil(move |request| {
            let is_hit = request.line().starts_with(method) && request.line().contains(words);
            is_hit.then_some(Fault::Status(503))
        });
        assert!(message(write(&impatient, &large)).contains("503"));
        assert_eq!((bytes_at(&file), minio.unfinished_parts()), (b"old".into(), 0));
    }

    minio.proxy.spoil_every_other(Fault::Status(503));
    write(&file, &large).unwrap();
    assert!(bytes_at(&file) == large);
}

#[test]
#[ignore = "needs MinIO"]
fn reads_outlast_passing_faults() {
    let minio = Minio::start();
    write(&minio.at("a"), &FILE).unwrap();
    check_reads_through_faults(&minio.proxy, &minio.at("a"), minio.options());
}

#[test]
#[ignore = "needs MinIO"]
fn a_refused_key_is_named_but_not_shown() {
    let minio = Minio::start();
    let wrong =
        [("access_key_id", "InvalidAccessKeyId"), ("secret_access_key", "SignatureDoesNotMatch")];
    for (key, code) in wrong {
        let file = minio.at("a").with_options(minio.options().with(key, "HIDDEN"));
        for message in
            [message(read(&file)), message(write(&file, b"a")), message(file.list(|_| true))]
        {
            assert!(message.contains("access was refused") && message.contains(code), "{message}");
            assert!(["HIDDEN", KEY, SECRET].iter().all(|secret| !message.contains(secret)));
        }
    }
}

#[test]
#[ignore = "needs MinIO"]
fn one_of_many_creates_an_object_and_no_update_is_lost() {
    let minio = Minio::start();
    crate::local::check_conditional_writes(&minio.at("log"));
}

#[test]
#[ignore = "needs MinIO"]
fn a_writer_knows_its_own_object_when_the_reply_was_lost() {
    let minio = Minio::start();
    minio.at("first").create_new(b"a").unwrap();
    let mut faults = [Fault::Cut].into_iter();
    minio.proxy.spoil(move |_| faults.next());
    minio.at("second").create_new(b"a").unwrap();
    assert!(minio.at("second").create_new(b"a").is_err());
}

#[test]
#[ignore = "needs MinIO"]
fn a_folder_may_be_named_like_a_file() {
    let minio = Minio::start();
    write(&minio.at("sales.parquet/part-0.parquet"), b"a").unwrap();
    assert!(matches!(minio.at("sales.parquet").find().unwrap(), Found::Folder));
}

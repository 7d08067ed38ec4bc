//! A bucket on loopback. `MINIO` names the program, unless it is on the `PATH`.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;
use vortex_dataset::{Location, StoreOptions};

pub(crate) const KEY: &str = "test-key";
pub(crate) const SECRET: &str = "test-secret";

pub(crate) struct Minio {
    server: Child,
    pub(crate) address: SocketAddr,
    _folder: TempDir,
}

impl Minio {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("data/bucket")).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let off = ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|it| (it, "off"));
        let server = Command::new(env::var_os("MINIO").unwrap_or("minio".into()))
            .args(["server", "--quiet", "--address", &address.to_string()])
            .arg(folder.path().join("data"))
            .envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)])
            .envs(off)
            .env("HOME", folder.path())
            .stdout(Stdio::null())
            .spawn()
            .expect("MinIO is installed");
        let minio = Self { server, address, _folder: folder };
        let pause = || thread::sleep(Duration::from_millis(100));
        assert!((0..600).map(|_| pause()).any(|()| minio.is_ready()), "MinIO did not start");
        minio
    }

    pub(crate) fn at(&self, key: &str) -> Location {
        let endpoint = format!("http://{}", self.address);
        let options =
            [("endpoint", &*endpoint), ("access_key_id", KEY), ("secret_access_key", SECRET)];
        let location = Location::parse(format!("s3://bucket/{key}")).unwrap();
        location.with_options(StoreOptions::from_iter(options).with("region", "us-east-1"))
    }

    fn is_ready(&self) -> bool {
        let Ok(mut stream) = TcpStream::connect(self.address) else { return false };
        let mut reply = String::new();
        stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n").is_ok()
            && stream.read_to_string(&mut reply).is_ok()
            && reply.contains(" 200 ")
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

//! A folder, served over HTTP on loopback.

use std::{
    io::{BufRead as _, BufReader, Write as _},
    net::TcpListener,
    path::Path,
};

/// Serves `folder` until the tests end, to the user `ann` with the password `hunter2` alone.
/// Returns a URL that holds both.
pub(crate) fn serve(folder: &Path) -> String {
    let (folder, listener) = (folder.to_owned(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://ann:hunter2@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or("/");
            let (status, body) = match fs_err::read(folder.join(&path[1..])) {
                _ if !head.iter().any(|it| it.ends_with("Basic YW5uOmh1bnRlcjI=")) => {
                    ("401 Unauthorized\r\nwww-authenticate: Basic realm=\"site\"", Vec::new())
                }
                Ok(body) => ("200 OK", body),
                Err(_) => ("404 Not Found", Vec::new()),
            };
            let length = body.len();
            let head = format!(
                "HTTP/1.1 {status}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
            );
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    url
}

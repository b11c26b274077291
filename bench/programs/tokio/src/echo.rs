//! The echo server, in two forms.

use std::future::{poll_fn, Future};
use std::io::ErrorKind::WouldBlock;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub async fn listen<F>(serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("listening on {}", listener.local_addr().unwrap());
    loop {
        let (conn, _) = listener.accept().await.unwrap();
        conn.set_nodelay(true).ok();
        tokio::spawn(serve(conn));
    }
}

/// Holds a buffer for as long as the connection lasts.
pub async fn serve(mut conn: TcpStream) -> io::Result<()> {
    let mut buf = vec![0; 4096];
    loop {
        match conn.read(&mut buf).await? {
            0 => return Ok(()),
            n => conn.write_all(&buf[..n]).await?,
        }
    }
}

/// Holds a buffer only while there is something to echo.
pub async fn serve_lean(mut conn: TcpStream) -> io::Result<()> {
    loop {
        poll_fn(|cx| conn.poll_read_ready(cx)).await?;
        let mut buf = Vec::with_capacity(4096);
        match conn.try_read_buf(&mut buf) {
            Ok(0) => return Ok(()),
            Ok(_) => conn.write_all(&buf).await?,
            Err(e) if e.kind() == WouldBlock => {}
            Err(e) => return Err(e),
        }
    }
}

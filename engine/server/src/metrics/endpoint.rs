//! As much HTTP as a scraper needs: `GET /metrics`, once on each connection.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::engine::Engine;

const HEAD_BYTES_MAX: u64 = 16 << 10;
/// Further clients wait in the listen queue, and so cannot use up the engine's file descriptors.
const CONNECTIONS_MAX: usize = 64;
const CONNECTION_TIME_MAX: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Answers scrapes for ever; dropping the future closes their connections.
pub async fn serve_metrics(listener: TcpListener, engine: Arc<Engine>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let answering = answer(socket, engine.clone());
                connections.spawn(tokio::time::timeout(CONNECTION_TIME_MAX, answering));
            }
            Err(error) => {
                log::warn!("cannot accept a connection for metrics: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
        if connections.len() >= CONNECTIONS_MAX {
            connections.join_next().await;
        }
        while connections.try_join_next().is_some() {}
    }
}

/// The request's first line, or nothing if its head is too long or cut short.
async fn request_line(socket: &mut TcpStream) -> io::Result<String> {
    let mut lines = BufReader::new(socket.take(HEAD_BYTES_MAX)).split(b'\n');
    let first = lines.next_segment().await?.unwrap_or_default();
    while let Some(line) = lines.next_segment().await? {
        if line.trim_ascii().is_empty() {
            return Ok(String::from_utf8_lossy(&first).into());
        }
    }
    Ok(String::new())
}

async fn answer(mut socket: TcpStream, engine: Arc<Engine>) -> io::Result<()> {
    let line = request_line(&mut socket).await?;
    let hint = || "the engine answers only GET /metrics\n".to_string();
    let (status, mut body) = match line.split(' ').collect::<Vec<_>>()[..] {
        [_, target, _] if target.split('?').next() != Some("/metrics") => ("404 Not Found", hint()),
        ["GET" | "HEAD", _, _] => ("200 OK", super::exposition(&engine)),
        [_, _, _] => ("405 Method Not Allowed", hint()),
        _ => ("400 Bad Request", hint()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {CONTENT_TYPE}\r\nContent-Length: {}\r\n\
         Allow: GET, HEAD\r\nConnection: close\r\n\r\n",
        body.len()
    );
    if line.starts_with("HEAD ") {
        body.clear();
    }
    socket.write_all((head + &body).as_bytes()).await?;
    socket.shutdown().await?;
    // Closing with bytes unread would reset the connection, and could lose the reply.
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.map(drop)
}

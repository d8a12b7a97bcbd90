//! A connection that goes on reading while it can't write.
//!
//! Our HTTP/2 library and Go's both stop reading while they have control frames that they can't
//! send. With thousands of calls under way both directions fill up, and each would wait for ever.

use std::{
    collections::VecDeque,
    io::{self, IoSlice, Read as _},
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tonic::transport::server::Connected;

pub(super) struct Soaking<C> {
    connection: C,
    /// What has been read ahead. HTTP/2's flow control limits it.
    soaked: VecDeque<u8>,
}

impl<C: AsyncRead + Unpin> Soaking<C> {
    pub(super) fn new(connection: C) -> Self {
        Self { connection, soaked: VecDeque::new() }
    }

    /// Passes on the outcome of a write. If that has to wait, it first takes in all that has come.
    fn after(
        &mut self,
        cx: &mut Context<'_>,
        write: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        while write.is_pending() {
            let mut chunk = [0; 16 << 10];
            let mut chunk = ReadBuf::new(&mut chunk);
            if Pin::new(&mut self.connection).poll_read(cx, &mut chunk)?.is_pending()
                || chunk.filled().is_empty()
            {
                break;
            }
            self.soaked.extend(chunk.filled());
            // A reader that waits would not hear of it from the socket.
            cx.waker().wake_by_ref();
        }
        write
    }
}

impl<C: AsyncRead + Unpin> AsyncRead for Soaking<C> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.soaked.is_empty() {
            return Pin::new(&mut self.connection).poll_read(cx, into);
        }
        let length = self.soaked.read(into.initialize_unfilled())?;
        into.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl<C: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Soaking<C> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.connection).poll_write(cx, bytes);
        self.after(cx, write)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.connection).poll_write_vectored(cx, parts);
        self.after(cx, write)
    }

    fn is_write_vectored(&self) -> bool {
        self.connection.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.connection).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.connection).poll_shutdown(cx)
    }
}

impl<C> Connected for Soaking<C> {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt as _, AsyncWriteExt as _},
        net::UnixStream,
    };

    use super::*;

    /// Writes all of `message` before it reads anything.
    async fn exchange(mut end: impl AsyncRead + AsyncWrite + Unpin, message: &[u8]) -> Vec<u8> {
        end.write_all(message).await.unwrap();
        let mut answer = vec![0; message.len()];
        end.read_exact(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn two_ends_that_both_write_first_lose_nothing_and_do_not_wait_for_ever() {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let [said, heard] =
            [251, 241].map(|period| (0..period).cycle().take(2 << 20).collect::<Vec<u8>>());
        let answers = tokio::join!(exchange(Soaking::new(ours), &said), exchange(theirs, &heard));
        assert!(answers == (heard, said));
    }
}

//! The two ways that a stream can come. No call here blocks for long, so that Ctrl-C is noticed.

use std::io::Read;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result};
use hieronymus_report::text::safe;

use crate::output;

/// The longest that a read from the serial port, or a round with nothing to read, waits.
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub type Connection = Box<dyn Read + Send>;

pub enum Link {
    Tcp(TcpListener),
    /// The port, until `accept` has handed it out as the line's one connection.
    Serial(Option<Connection>),
}

impl Link {
    pub fn tcp(address: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind(address).with_context(|| {
            format!("Could not listen on {address} (try another --port, or --bind an address of this PC)")
        })?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        output::note(format!("Listening on {address}. Ctrl-C stops."));
        output::note(match address.ip() {
            ip if ip.is_loopback() => {
                "Only this PC can connect. For an Amiga on the network, --bind this PC's address."
                    .into()
            }
            ip if ip.is_unspecified() => {
                format!(
                    "On the Amiga: hieronymus profile STREAM=<this PC>:{}",
                    address.port()
                )
            }
            _ => format!("On the Amiga: hieronymus profile STREAM={address}"),
        });
        Ok(Self::Tcp(listener))
    }

    pub fn serial(name: &str, baud: u32) -> Result<Self> {
        let port = serialport::new(name, baud).timeout(POLL_INTERVAL).open();
        let name = safe(name);
        let port = port.with_context(|| format!("Could not open the serial port {name}"))?;
        output::note(format!("Listening on {name} at {baud} baud. Ctrl-C stops."));
        // A bare `SER:` has the speed of the Serial preferences. The quotes are for the second `=`.
        output::note(format!(
            "On the Amiga: hieronymus profile TO=\"SER:{baud}/8N1/FLOW=NONE\""
        ));
        Ok(Self::Serial(Some(Box::new(port))))
    }

    pub fn is_serial(&self) -> bool {
        matches!(self, Self::Serial(_))
    }

    /// A new connection, if there is one. Reading it does not wait for long.
    pub fn accept(&mut self) -> Option<Connection> {
        match self {
            Self::Serial(port) => port.take(),
            Self::Tcp(listener) => {
                let (stream, address) = listener.accept().ok()?;
                stream.set_nonblocking(true).ok()?;
                output::note(format!("{} has connected.", address.ip()));
                Some(Box::new(stream))
            }
        }
    }
}

//! Why a command did not do its job, in one line, and its return code.

use alloc::string::String;

use amiga::fault::Fault;
use amiga::{Error, dos, text};
use amiga_sys::{ERROR_NO_FREE_STORE, RETURN_ERROR, RETURN_FAIL, RETURN_WARN};
use hieronymus_report::text::safe;

use crate::shell::Shell;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    NoSamples(String),
    /// A bad argument, file or `RUN` command.
    BadInput(String),
    /// A resource is missing.
    Missing(String),
    /// A resource is missing, and the output has said which.
    Explained,
    System(Error),
    Fault(Fault),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::System(error)
    }
}

impl Failure {
    /// The failure for an error from a file or a command, which `text` explains. A lack of memory
    /// or of another resource gets its own message instead.
    pub fn from_input(error: Error, text: String) -> Self {
        match error {
            Error::Dos(code) if code == ERROR_NO_FREE_STORE as i32 => Self::System(Error::Memory),
            Error::Dos(_) => Self::BadInput(text),
            shortage => Self::System(shortage),
        }
    }

    pub fn return_code(&self) -> u32 {
        match self {
            Self::NoSamples(_) => RETURN_WARN,
            Self::BadInput(_) => RETURN_ERROR,
            Self::Missing(_) | Self::Explained | Self::System(_) | Self::Fault(_) => RETURN_FAIL,
        }
    }

    pub fn text(&self, shell: &Shell) -> String {
        match self {
            Self::NoSamples(text) | Self::BadInput(text) | Self::Missing(text) => text.clone(),
            Self::System(Error::Memory) | Self::Fault(Fault::OutOfMemory) => {
                text!(shell, OutOfMemory)
            }
            Self::Explained => String::new(),
            Self::System(Error::Signal) => text!(shell, NoSignal),
            Self::System(Error::Library { name, version }) => {
                text!(shell, NoLibrary, text::decode(name.to_bytes()), version)
            }
            Self::System(Error::Dos(code)) => text!(shell, SystemRefused, dos::describe(*code)),
            Self::Fault(Fault::Bug(place)) => text!(shell, Bug, safe(place)),
        }
    }
}

/// The cause of an error, for use inside another message.
pub fn cause(shell: &Shell, error: Error) -> String {
    match error {
        Error::Dos(code) => dos::describe(code),
        other => Failure::System(other)
            .text(shell)
            .trim_end_matches('.')
            .into(),
    }
}

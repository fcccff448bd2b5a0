//! The error that ends a run. A bad row is never one of these: it is a [`crate::Fault`].

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Plain,
    Transient,
    BrokenInput,
}

impl Error {
    /// `message` is for the user: it names the cause and, where there is one, the remedy.
    pub fn new(message: impl Into<String>) -> Self {
        Error { message: message.into(), kind: Kind::Plain }
    }

    /// A failure that may not happen again, such as a deadlock or a lost connection.
    pub fn transient(message: impl Into<String>) -> Self {
        Error { message: message.into(), kind: Kind::Transient }
    }

    pub fn is_transient(&self) -> bool {
        self.kind == Kind::Transient
    }

    /// Marks it as due to a damaged file or a failed command. Those fail a run even if they show before its first
    /// row, where a mistake in the job would refuse it.
    pub fn of_broken_input(self) -> Self {
        Error { kind: Kind::BrokenInput, ..self }
    }

    pub fn is_broken_input(&self) -> bool {
        self.kind == Kind::BrokenInput
    }

    /// Puts what was being done in front of the message.
    pub fn within(self, doing: impl Display) -> Self {
        Error { message: format!("{doing}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `Error` is not a `std::error::Error` itself, so that `?` can take any of those.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Error::new(error.to_string())
    }
}

/// Says what was being done when an error happened.
pub trait Context<T> {
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().within(doing()))
    }
}

/// Returns a formatted [`Error`].
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::Error::new(format!($($format)*)))
    };
}

//! The secondary results that `IoErr` reports.

macro_rules! dos_errors {
    ($($variant:ident $constant:literal $text:literal,)*) => {
        /// Why a DOS call failed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum DosError {
            $($variant,)*
        }

        impl DosError {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name of the error's constant in the ABI rows.
            pub fn constant(self) -> &'static str {
                match self {
                    $(Self::$variant => $constant,)*
                }
            }

            /// What `Fault` says.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

dos_errors! {
    NoFreeStore "ERROR_NO_FREE_STORE" "not enough memory available",
    BadTemplate "ERROR_BAD_TEMPLATE" "bad template",
    BadNumber "ERROR_BAD_NUMBER" "bad number",
    RequiredArgMissing "ERROR_REQUIRED_ARG_MISSING" "required argument missing",
    KeyNeedsArg "ERROR_KEY_NEEDS_ARG" "value after keyword missing",
    TooManyArgs "ERROR_TOO_MANY_ARGS" "wrong number of arguments",
    UnmatchedQuotes "ERROR_UNMATCHED_QUOTES" "unmatched quotes",
    LineTooLong "ERROR_LINE_TOO_LONG" "argument line invalid or too long",
    ObjectInUse "ERROR_OBJECT_IN_USE" "object is in use",
    ObjectExists "ERROR_OBJECT_EXISTS" "object already exists",
    DirNotFound "ERROR_DIR_NOT_FOUND" "directory not found",
    ObjectNotFound "ERROR_OBJECT_NOT_FOUND" "object not found",
    ActionNotKnown "ERROR_ACTION_NOT_KNOWN" "packet request type unknown",
    InvalidComponentName "ERROR_INVALID_COMPONENT_NAME" "object name invalid",
    ObjectWrongType "ERROR_OBJECT_WRONG_TYPE" "object is not of required type",
    RenameAcrossDevices "ERROR_RENAME_ACROSS_DEVICES" "rename across devices attempted",
    DirectoryNotEmpty "ERROR_DIRECTORY_NOT_EMPTY" "directory not empty",
    DeviceNotMounted "ERROR_DEVICE_NOT_MOUNTED" "device (or volume) is not mounted",
    SeekError "ERROR_SEEK_ERROR" "seek failure",
    DiskFull "ERROR_DISK_FULL" "disk is full",
    DeleteProtected "ERROR_DELETE_PROTECTED" "object is protected from deletion",
    WriteProtected "ERROR_WRITE_PROTECTED" "file is write protected",
    ReadProtected "ERROR_READ_PROTECTED" "file is read protected",
    NoMoreEntries "ERROR_NO_MORE_ENTRIES" "no more entries in directory",
    BadHunk "ERROR_BAD_HUNK" "bad loadfile",
    BufferOverflow "ERROR_BUFFER_OVERFLOW" "buffer overflow",
    Break "ERROR_BREAK" "***Break",
    NotExecutable "ERROR_NOT_EXECUTABLE" "file is not executable",
    BrokenPipe "ERROR_BROKEN_PIPE" "broken pipe",
    BadSignalBit "ERROR_BAD_SIGNAL_BIT" "bad signal bit",
}

impl From<std::io::Error> for DosError {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind as Kind;
        match error.kind() {
            Kind::NotFound => Self::ObjectNotFound,
            Kind::AlreadyExists => Self::ObjectExists,
            Kind::PermissionDenied | Kind::ReadOnlyFilesystem => Self::WriteProtected,
            Kind::DirectoryNotEmpty => Self::DirectoryNotEmpty,
            Kind::IsADirectory | Kind::NotADirectory => Self::ObjectWrongType,
            Kind::StorageFull | Kind::QuotaExceeded | Kind::FileTooLarge => Self::DiskFull,
            Kind::InvalidFilename | Kind::InvalidInput => Self::InvalidComponentName,
            Kind::BrokenPipe => Self::BrokenPipe,
            _ => Self::ActionNotKnown,
        }
    }
}

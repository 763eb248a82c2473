//! The bytes of an open file.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use crate::os::dos::error::DosError;

/// A file's bytes, wherever they are kept.
#[derive(Clone, Debug)]
pub enum Content {
    Host(Rc<File>),
    Memory(Rc<RefCell<Vec<u8>>>),
    /// A file that is built into the simulator, and so write-protected.
    Fixed(Rc<[u8]>),
}

impl Content {
    pub fn size(&self) -> u64 {
        match self {
            Self::Host(file) => file.metadata().map_or(0, |metadata| metadata.len()),
            Self::Memory(bytes) => bytes.borrow().len() as u64,
            Self::Fixed(bytes) => bytes.len() as u64,
        }
    }

    /// Reads `length` bytes, or as many as there are.
    pub fn read(&self, position: u64, length: u64) -> Result<Vec<u8>, DosError> {
        let size = self.size();
        let range = position.min(size) as usize..position.saturating_add(length).min(size) as usize;
        Ok(match self {
            Self::Host(file) => {
                let mut bytes = vec![0; range.len()];
                file.read_exact_at(&mut bytes, position)
                    .map_err(|_| DosError::ReadProtected)?;
                bytes
            }
            Self::Memory(bytes) => bytes.borrow()[range].to_vec(),
            Self::Fixed(bytes) => bytes[range].to_vec(),
        })
    }

    pub fn read_all(&self) -> Result<Rc<[u8]>, DosError> {
        match self {
            Self::Fixed(bytes) => Ok(bytes.clone()),
            _ => Ok(self.read(0, u64::MAX)?.into()),
        }
    }

    pub fn write(&self, position: u64, data: &[u8]) -> Result<(), DosError> {
        match self {
            Self::Host(file) => {
                file.write_all_at(data, position)
                    .map_err(|error| match error.into() {
                        // The host's answer for a file that could only be opened for reading.
                        DosError::ActionNotKnown => DosError::WriteProtected,
                        other => other,
                    })
            }
            Self::Memory(bytes) => {
                let mut bytes = bytes.borrow_mut();
                let (start, end) = (position as usize, position as usize + data.len());
                let size = bytes.len().max(end);
                bytes.resize(size, 0);
                bytes[start..end].copy_from_slice(data);
                Ok(())
            }
            Self::Fixed(_) => Err(DosError::WriteProtected),
        }
    }

    pub fn resize(&self, size: u64) -> Result<(), DosError> {
        match self {
            Self::Host(file) => Ok(file.set_len(size)?),
            Self::Memory(bytes) => {
                bytes.borrow_mut().resize(size as usize, 0);
                Ok(())
            }
            Self::Fixed(_) => Err(DosError::WriteProtected),
        }
    }
}

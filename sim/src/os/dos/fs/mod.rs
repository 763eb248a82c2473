//! The simulated machine's volumes.
//!
//! `Work:` is one directory of the host, with the simulator's own files showing through where the
//! host has none of that name. `System:` and `RAM Disk:` are in memory. Every host path is made
//! by [`FileSystem::on_host`], which follows no link out of that directory.

pub mod content;
pub mod path;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

pub use self::content::Content;
use self::path::{Key, fold};
pub use self::path::{Path, Volume};
use super::error::DosError;

/// An object in memory: a file, or a directory if it has no content.
struct Node {
    path: Path,
    content: Option<Content>,
    /// Whether the object hides a file of the same name on the host. Otherwise that file hides it.
    pinned: bool,
}

enum Place<'a> {
    Host(PathBuf),
    Memory(&'a Node),
}

/// What is known of an object.
#[derive(Debug)]
pub struct Entry {
    /// Its path, in the letter case that it has on its volume.
    pub path: Path,
    /// `None` for a directory.
    pub size: Option<u64>,
}

#[derive(Default)]
pub struct FileSystem {
    root: PathBuf,
    memory: BTreeMap<Key, Node>,
}

impl FileSystem {
    pub fn mount(directory: &std::path::Path) -> std::io::Result<Self> {
        let mut this = Self {
            root: directory.canonicalize()?,
            memory: BTreeMap::new(),
        };
        this.root.read_dir()?;
        this.insert(Path::new(Volume::Ram, &["T"]), None);
        for drawer in [
            "AppDir",
            "C",
            "Classes",
            "Env",
            "Libs",
            "Locale",
            "SObjs",
            "Utilities",
        ] {
            this.insert(Path::new(Volume::System, &[drawer]), None);
        }
        Ok(this)
    }

    fn insert(&mut self, path: Path, content: Option<Content>) {
        if let Some(parent) = path
            .parent()
            .filter(|p| !self.memory.contains_key(&p.key()))
        {
            self.insert(parent, None);
        }
        self.memory.insert(
            path.key(),
            Node {
                path,
                content,
                pinned: false,
            },
        );
    }

    /// Adds a write-protected file, and the directories that lead to it.
    pub fn add_fixed(&mut self, path: Path, bytes: Rc<[u8]>) {
        self.insert(path, Some(Content::Fixed(bytes)));
    }

    /// Makes a file that was added win over the host's.
    pub fn pin(&mut self, path: &Path) {
        self.memory
            .entry(path.key())
            .and_modify(|node| node.pinned = true);
    }

    /// The Amiga's path for a file of the host, if it lies on `Work:`.
    pub fn path_of(&self, host: &std::path::Path) -> Option<Path> {
        let host = host.canonicalize().ok()?;
        let names = host
            .strip_prefix(&self.root)
            .ok()?
            .iter()
            .map(|name| name.to_str());
        Some(Path::new(Volume::Work, &names.collect::<Option<Vec<_>>>()?))
    }

    /// Finds an existing object on the host, in any letter case, and gives both of its paths.
    fn on_host(&self, path: &Path) -> Option<(Path, PathBuf)> {
        let mut found = (path.volume == Volume::Work).then(|| Path::new(Volume::Work, &[]))?;
        let mut host = self.root.clone();
        for name in &path.names {
            let name = if host.join(name).exists() {
                name.clone()
            } else {
                let wanted = fold(name);
                host_names(&host)
                    .filter(|name| fold(name) == wanted)
                    .min()?
            };
            host.push(&name);
            host.canonicalize()
                .ok()
                .filter(|target| target.starts_with(&self.root))?;
            found.names.push(name);
        }
        // A pipe or a device would hang the simulator.
        (host.is_file() || host.is_dir()).then_some((found, host))
    }

    fn locate(&self, path: &Path) -> Result<(Path, Place<'_>), DosError> {
        let node = self.memory.get(&path.key());
        match (self.on_host(path), node) {
            (Some((path, host)), node) if !node.is_some_and(|node| node.pinned) => {
                Ok((path, Place::Host(host)))
            }
            (_, Some(node)) => Ok((node.path.clone(), Place::Memory(node))),
            _ => Err(DosError::ObjectNotFound),
        }
    }

    /// The host's path of an object, if it is one of the host's.
    pub fn host_path(&self, path: &Path) -> Option<PathBuf> {
        match self.locate(path).ok()?.1 {
            Place::Host(host) => Some(host),
            Place::Memory(_) => None,
        }
    }

    pub fn examine(&self, path: &Path) -> Result<Entry, DosError> {
        let (path, place) = self.locate(path)?;
        let size = match place {
            Place::Host(host) => Some(host.metadata()?)
                .filter(|m| m.is_file())
                .map(|m| m.len()),
            Place::Memory(node) => node.content.as_ref().map(Content::size),
        };
        Ok(Entry { path, size })
    }

    /// A directory's objects, by name.
    pub fn list(&self, directory: &Path) -> Vec<Entry> {
        let key = directory.key();
        let in_memory = (self.memory.values())
            .filter(|node| node.path.parent().is_some_and(|parent| parent.key() == key))
            .map(|node| node.path.name().to_owned());
        let on_host = self
            .on_host(directory)
            .into_iter()
            .flat_map(|(_, host)| host_names(&host));
        let names: BTreeMap<_, _> = in_memory.chain(on_host).map(|n| (fold(&n), n)).collect();
        names
            .values()
            .filter_map(|name| self.examine(&directory.child(name)).ok())
            .collect()
    }

    /// Opens an existing file for reading and, if it may be, for writing.
    pub fn open(&self, path: &Path) -> Result<Content, DosError> {
        match self.locate(path)?.1 {
            Place::Memory(node) => node.content.clone().ok_or(DosError::ObjectWrongType),
            Place::Host(host) if host.is_dir() => Err(DosError::ObjectWrongType),
            Place::Host(host) => {
                let file = fs::File::options().read(true).write(true).open(&host);
                let file = file.or_else(|_| fs::File::open(&host));
                Ok(Content::Host(Rc::new(
                    file.map_err(|_| DosError::ReadProtected)?,
                )))
            }
        }
    }

    /// Where a new object would go: its path, and the host's unless it belongs in memory.
    fn vacancy(&self, path: &Path) -> Result<(Path, Option<PathBuf>), DosError> {
        let parent = path.parent().ok_or(DosError::ObjectExists)?;
        if self
            .examine(&parent)
            .map_err(|_| DosError::DirNotFound)?
            .size
            .is_some()
        {
            return Err(DosError::ObjectWrongType);
        }
        let (parent, place) = self.locate(&parent)?;
        let host = match place {
            Place::Host(host) => Some(host.join(path.name())),
            Place::Memory(_) => None,
        };
        Ok((parent.child(path.name()), host))
    }

    /// Makes an empty file, or empties the one that is there.
    pub fn create(&mut self, path: &Path) -> Result<Content, DosError> {
        if self.locate(path).is_ok() {
            let content = self.open(path)?;
            content.resize(0)?;
            return Ok(content);
        }
        match self.vacancy(path)? {
            // `create_new` follows no link.
            (_, Some(host)) => Ok(Content::Host(Rc::new(fs::File::create_new(host)?))),
            (path, None) => {
                let content = Content::Memory(Rc::default());
                self.insert(path, Some(content.clone()));
                Ok(content)
            }
        }
    }

    pub fn create_directory(&mut self, path: &Path) -> Result<(), DosError> {
        if self.locate(path).is_ok() {
            return Err(DosError::ObjectExists);
        }
        match self.vacancy(path)? {
            (_, Some(host)) => fs::create_dir(host)?,
            (path, None) => self.insert(path, None),
        }
        Ok(())
    }

    pub fn delete(&mut self, path: &Path) -> Result<(), DosError> {
        match self.locate(path)?.1 {
            _ if path.names.is_empty() => return Err(DosError::ObjectInUse),
            Place::Host(host) if host.is_dir() => fs::remove_dir(host)?,
            Place::Host(host) => fs::remove_file(host)?,
            Place::Memory(Node {
                content: Some(Content::Fixed(_)),
                ..
            }) => {
                return Err(DosError::DeleteProtected);
            }
            Place::Memory(_) if !self.list(path).is_empty() => {
                return Err(DosError::DirectoryNotEmpty);
            }
            Place::Memory(_) => drop(self.memory.remove(&path.key())),
        }
        Ok(())
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<(), DosError> {
        let (old, new) = (from.key(), to.key());
        let source = self.locate(from)?.1;
        if old != new && self.locate(to).is_ok() {
            return Err(DosError::ObjectExists);
        }
        let below = |key: &Key| key.0 == old.0 && key.1.starts_with(&old.1);
        match (source, self.vacancy(to)?) {
            _ if old != new && below(&new) => Err(DosError::ObjectInUse),
            (Place::Host(from), (_, Some(to))) => Ok(fs::rename(from, to)?),
            (Place::Memory(_), (to, None)) if old.0 == new.0 => {
                let moved: Vec<_> = self.memory.extract_if(.., |key, _| below(key)).collect();
                for (_, node) in moved {
                    let names = [&to.names[..], &node.path.names[old.1.len()..]].concat();
                    self.insert(
                        Path {
                            volume: to.volume,
                            names,
                        },
                        node.content,
                    );
                }
                Ok(())
            }
            _ => Err(DosError::RenameAcrossDevices),
        }
    }
}

fn host_names(directory: &std::path::Path) -> impl Iterator<Item = String> + use<> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

#[cfg(test)]
mod tests;

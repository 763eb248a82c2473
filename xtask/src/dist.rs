//! The files of a release, in `target/dist`.

use crate::project::{Project, run};
use crate::setup::{self, Purpose};
use crate::{licences, release};
use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use hieronymus_guest_build::PROFILER;
use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::PathBuf;

const PC_PROGRAMS: [&str; 2] = ["hieronymus-sim", "hieronymus-host"];

/// A file in the tarball: its name, its mode and its bytes.
type Entry = (String, u32, Vec<u8>);

pub fn directory(project: &Project) -> PathBuf {
    project.target_dir().join("dist")
}

pub fn build(project: &Project) -> Result<()> {
    setup::ensure(Purpose::Simulator)?;
    let dist = directory(project);
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    fs::create_dir_all(&dist)?;

    let guests = project.guests.build()?;
    let profiler = guests.iter().find(|file| file.path == PROFILER);
    fs::copy(
        &profiler.context("the profiler is built")?.location,
        dist.join(PROFILER),
    )?;

    release::build(project, &dist)?;

    let packages = PC_PROGRAMS.map(|name| format!("--package={name}"));
    run(project.cargo("build --release --bins").args(packages))?;
    let mut entries = documents(project)?;
    for name in PC_PROGRAMS {
        let program = project.program("release", name);
        let file = program.file_name().context("a program has a name")?;
        fs::copy(&program, dist.join(file))?;
        entries.push((file.display().to_string(), 0o755, fs::read(&program)?));
    }
    let name = format!("hieronymus-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    fs::write(
        dist.join(format!("{name}.tar.gz")),
        tarball(&name, &entries)?,
    )?;

    for file in walkdir::WalkDir::new(&dist)
        .min_depth(1)
        .sort_by_file_name()
    {
        let file = file?;
        println!("{:>9} {}", file.metadata()?.len(), file.path().display());
    }
    Ok(())
}

/// The README, the changelog, the manual and the licences.
fn documents(project: &Project) -> Result<Vec<Entry>> {
    let notes = licences::notes(project)?.into_bytes();
    let mut entries = vec![("LICENCE-NOTES.txt".to_owned(), 0o644, notes)];
    for source in project.sources()? {
        let path = source.strip_prefix(project.root())?;
        let named = [
            "README.md",
            "CHANGELOG.md",
            "LICENSE",
            "sim/LICENSE",
            "docs",
        ];
        if named.iter().any(|name| path.starts_with(name)) {
            entries.push((path.display().to_string(), 0o644, fs::read(&source)?));
        }
    }
    entries.sort();
    Ok(entries)
}

/// The same bytes for the same entries: no owner and no time goes in.
fn tarball(directory: &str, entries: &[Entry]) -> Result<Vec<u8>> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (name, mode, bytes) in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(*mode);
        header.set_uid(0);
        header.set_gid(0);
        // GNU tar warns of a time stamp of zero.
        header.set_mtime(24 * 60 * 60);
        tar.append_data(&mut header, format!("{directory}/{name}"), bytes.as_slice())?;
    }
    Ok(tar.into_inner()?.finish()?)
}

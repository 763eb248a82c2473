//! The Amiga files that the simulator carries, so that it runs anywhere by itself.
//! `build.rs` builds them.

/// The profiler, byte for byte as it ships.
pub static PROFILER: &[u8] = include!(concat!(env!("OUT_DIR"), "/profiler.rs"));

/// The profiler as it was linked, with every symbol and line.
pub static PROFILER_UNSTRIPPED: &[u8] =
    include!(concat!(env!("OUT_DIR"), "/profiler_unstripped.rs"));

/// The demo `game`, and the files that it and its profile need.
pub static DEMO: &[File] = include!(concat!(env!("OUT_DIR"), "/demo.rs"));

/// One file of the demo.
#[derive(Debug)]
pub struct File {
    /// The path from the Amiga's current directory. `Libs/` belongs in `LIBS:`, and `SDK/` is
    /// `SDK:`.
    pub path: &'static str,
    pub bytes: &'static [u8],
    /// For a stripped file, the file as it was linked. Only the truth may read it.
    pub unstripped: Option<&'static [u8]>,
}

//! Reads a recording into a profile, and names it.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use hieronymus_catalogs::English;
use hieronymus_recording::{Decoder, Event, Warning};
use hieronymus_report::text::safe;
use hieronymus_report::{
    Options, Profile, RangeFinder, Resolved, caveats, check, decode_error_text, warning_text,
};

use crate::arguments::Selection;
use crate::input;
use crate::naming::{Detail, Places};
use crate::output::{self, shown};

pub struct Recording {
    /// The file's path, with control characters escaped.
    pub name: String,
    pub profile: Profile,
    pub options: Options,
    pub places: Places,
    /// It was cut off or damaged.
    pub incomplete: bool,
}

impl Recording {
    /// Reads a file, or for `-` the standard input, and prints what is wrong with it.
    ///
    /// No sample is kept. A command that needs them takes them in `watch`, which sees every event.
    pub fn open(
        path: &Path,
        selection: &Selection,
        mut options: Options,
        detail: Detail,
        watch: &mut dyn FnMut(&Event),
    ) -> Result<Self> {
        let places = Places::new(selection, path)?;
        let (mut source, size) = open_source(path)?;
        let mut range = RangeFinder::new(selection.from.clone(), selection.until.clone());
        if range.needs_marks() {
            // A pipe cannot be read twice.
            let mut bytes = Vec::new();
            (source.read_to_end(&mut bytes)).with_context(|| unreadable(path))?;
            decode(path, &bytes[..], size, &mut |event| range.add(&event))?;
            source = Box::new(Cursor::new(bytes));
        }
        (options.from, options.until) = range.finish(&English)?;
        options.inlined = detail.inlined;
        let mut profile = Profile::new(&options);
        let warnings = decode(path, source, size, &mut |event| {
            watch(&event);
            profile.add(event);
        })?;
        for &warning in &warnings {
            output::note(warning_text(warning, &path.to_string_lossy(), &English));
        }
        let progress = output::progress("Naming".into(), None);
        places.name(&mut profile, detail);
        drop(progress);
        let loses = |warning| matches!(warning, Warning::Damaged { .. } | Warning::CutOff { .. });
        Ok(Self {
            name: shown(path),
            profile,
            options,
            places,
            incomplete: warnings.into_iter().any(loses),
        })
    }

    /// The samples that were chosen. It fails if there are none.
    pub fn resolve(&self) -> Result<Resolved<'_>> {
        let resolved = Resolved::new(&self.profile, &self.options);
        check(&resolved, &English)?;
        Ok(resolved)
    }

    /// What was profiled: the binary or task that was chosen, the `RUN` command, or the file.
    pub fn title(&self) -> String {
        let command = self.profile.run().map(|run| &run.command);
        let chosen = [
            self.options.binary.as_ref(),
            self.options.task.as_ref(),
            command,
        ];
        match chosen.into_iter().flatten().find(|text| !text.is_empty()) {
            Some(text) => safe(text),
            None => hieronymus_report::text::file_name(&self.name).into(),
        }
    }

    /// The notes of the report: what is missing from the shares and the names.
    pub fn caveats(&self) -> String {
        caveats(&Resolved::new(&self.profile, &self.options), &English)
    }
}

/// The file or the standard input, and its size if it has one.
fn open_source(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    let name = shown(path);
    if path.is_dir() {
        bail!("{name} is a directory. Give the recording that TO= or listen wrote.");
    } else if path == "-" {
        return Ok((Box::new(io::stdin().lock()), None));
    }
    let file = File::open(path).with_context(|| format!("Could not open {name}"))?;
    let size = file.metadata().ok().map(|metadata| metadata.len());
    Ok((Box::new(file), size.filter(|&size| size != 0)))
}

fn unreadable(path: &Path) -> String {
    format!("Could not read {}", shown(path))
}

fn decode(
    path: &Path,
    source: impl Read,
    size: Option<u64>,
    mut sink: &mut dyn FnMut(Event),
) -> Result<Vec<Warning>> {
    let progress = output::progress(format!("Reading {}", shown(path)), size);
    let unreadable = || unreadable(path);
    let mut input = input::unpacked(progress.wrap_read(source)).with_context(unreadable)?;
    let refuse = |error| anyhow!(decode_error_text(error, &path.to_string_lossy(), &English));
    let mut decoder = Decoder::for_file();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match input.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => decoder.feed(&buffer[..count], &mut sink).map_err(refuse)?,
            // A gzipped file that is cut off gives what it has, as a plain one does.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error).with_context(unreadable),
        }
    }
    decoder.finish(&mut sink).map_err(refuse)?;
    Ok(decoder.take_warnings())
}

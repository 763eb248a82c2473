//! Reads a recording into a profile, and names it.

use std::cell::{OnceCell, RefCell};
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hieronymus_catalogs::English;
use hieronymus_recording::{Decoder, Event, Micros, Warning};
use hieronymus_report::text::safe;
use hieronymus_report::{
    Options, Profile, RangeFinder, Resolved, check, decode_error_text, warning_text,
};

use crate::arguments::Selection;
use crate::input::{self, Input};
use crate::limits::{self, Depths};
use crate::naming::{Detail, Places};
use crate::output::{self, shown};
use crate::privacy;
use crate::timeline::TimelineBuilder;

pub struct Recording {
    /// The file's path, with control characters escaped.
    pub name: String,
    pub profile: Profile,
    pub options: Options,
    pub places: Places,
    /// Whether the file was cut off or damaged.
    pub incomplete: bool,
    pub is_damaged: bool,
    input: RefCell<Input>,
}

impl Recording {
    /// Reads a file, or for `-` the standard input, and prints what is wrong with it.
    ///
    /// No single sample is kept, unless there is a `timeline` to take them.
    pub fn open(
        path: &Path,
        selection: &Selection,
        mut options: Options,
        detail: Detail,
        mut timeline: Option<&mut TimelineBuilder>,
    ) -> Result<Self> {
        let mut places = Places::new(selection, path)?;
        let mut source = Input::open(path)?;
        let input = &mut source;
        let mut range = RangeFinder::new(selection.from.clone(), selection.until.clone());
        if range.needs_marks() {
            input.make_repeatable().with_context(|| unreadable(path))?;
            decode(path, input, &mut |event| {
                range.add(&event);
                Ok(())
            })?;
        }
        (options.from, options.until) = range.finish(&English)?;
        options.inlined = detail.inlined;
        if let Some(timeline) = &mut timeline {
            timeline.set_options(&options);
            check_samples(path, input, timeline)?;
        }
        let (mut profile, mut depths) = (Profile::new(&options), Depths::default());
        let warnings = decode(path, input, &mut |event| {
            depths.add(&event, path)?;
            if let Some(timeline) = &mut timeline {
                timeline.add(&event);
            }
            profile.add(event);
            Ok(())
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
            is_damaged: (warnings.iter()).any(|it| matches!(it, Warning::Damaged { .. })),
            incomplete: warnings.into_iter().any(loses),
            input: source.into(),
        })
    }

    /// The profile of another range, with the same names, and its options. The recording must have
    /// been opened with a timeline, since only then can a pipe be read again.
    pub fn within(&self, range: Range<Micros>) -> Result<(Profile, Options)> {
        let options = Options {
            from: Some(range.start),
            until: Some(range.end),
            ..self.options.clone()
        };
        let mut profile = Profile::new(&options);
        decode(
            self.name.as_ref(),
            &mut self.input.borrow_mut(),
            &mut |event| {
                profile.add(event);
                Ok(())
            },
        )?;
        for names in self.profile.modules().filter_map(|it| it.names.as_deref()) {
            profile.add(Event::Names(names.clone().into()));
        }
        Ok((profile, options))
    }

    /// Takes the PC's directories out of its name and its notes. `other` is the recording that it is
    /// compared with.
    pub fn hide_paths(&mut self, other: Option<&Path>) {
        self.name = privacy::brief(&self.name, other.map(shown).as_deref()).into();
        let names = self.profile.modules().filter_map(|it| it.names.as_deref());
        let troubled = names.filter(|names| !names.problems.is_empty()).cloned();
        for mut names in Vec::from_iter(troubled) {
            privacy::hide_paths(&mut names);
            self.profile.add(Event::Names(names.into()));
        }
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
}

/// Counts what the timeline would keep before it keeps any, if there may be too much.
fn check_samples(path: &Path, input: &mut Input, timeline: &TimelineBuilder) -> Result<()> {
    // No event is shorter than two bytes.
    let is_large = input.may_exceed(2 * limits::SAMPLES);
    if is_large.with_context(|| unreadable(path))? {
        let mut count = 0;
        decode(path, input, &mut |event| {
            count += u64::from(timeline.keeps(&event));
            limits::check_samples(count, path)
        })?;
    }
    Ok(())
}

fn unreadable(path: &Path) -> String {
    format!("Could not read {}", shown(path))
}

/// Gives `take` every event, until it fails.
fn decode(
    path: &Path,
    input: &mut Input,
    take: &mut impl FnMut(Event) -> Result<()>,
) -> Result<Vec<Warning>> {
    let progress = output::progress(format!("Reading {}", shown(path)), input.size());
    let unreadable = || unreadable(path);
    let input = (input.reader()).and_then(|input| input::unpacked(progress.wrap_read(input)));
    let mut input = input.with_context(unreadable)?;
    let failure = OnceCell::new();
    let mut sink = |event| {
        if failure.get().is_none() {
            take(event).unwrap_or_else(|error| drop(failure.set(error)));
        }
    };
    let refuse = |error| anyhow!(decode_error_text(error, &path.to_string_lossy(), &English));
    let mut decoder = Decoder::for_file();
    let mut buffer = vec![0; 1 << 16];
    while failure.get().is_none() {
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
    (failure.into_inner()).map_or_else(|| Ok(decoder.take_warnings()), Err)
}

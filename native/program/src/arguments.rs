//! A command's keywords, and their values as the user typed them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use amiga::Error;
use amiga::dos::args::{self, Source};
use amiga_sys::ERROR_NO_FREE_STORE;
use hieronymus_catalogs::Msg;
use hieronymus_recording::Micros;
use hieronymus_report::Bound;
use hieronymus_report::text::safe;

use crate::failure::{Failure, Outcome, cause};
use crate::shell::Shell;

/// One item of a `ReadArgs` template, with its help.
pub struct Keyword {
    /// The keyword as `ReadArgs` takes it, such as `DURATION/K`. Numbers are taken as text, so that
    /// a bad one can be named.
    pub template: &'static str,
    pub example: &'static str,
    pub help: Msg,
}

impl Keyword {
    pub const fn new(template: &'static str, example: &'static str, help: Msg) -> Self {
        Self {
            template,
            example,
            help,
        }
    }

    pub fn name(&self) -> &'static str {
        self.template.split(['/', '=']).next().unwrap_or_default()
    }
}

pub const VERBOSE: Keyword = Keyword::new("VERBOSE/S", "VERBOSE", Msg::HelpVerbose);

pub struct Arguments<'a> {
    shell: &'a Shell,
    given: Vec<(&'static Keyword, String)>,
}

impl<'a> Arguments<'a> {
    /// Parses `source`, which begins with the name of `command`. `line` is a copy of its text, for
    /// error messages.
    pub fn read(
        shell: &'a Shell,
        command: &str,
        keywords: &[&'static Keyword],
        line: &str,
        source: Source,
    ) -> Outcome<Self> {
        let items = keywords.iter().map(|keyword| keyword.template);
        let template = items.fold(command.to_ascii_uppercase() + "/S", |all, item| {
            all + "," + item
        });
        let values = args::read(&template, source)
            .map_err(|error| explain(shell, command, keywords, line, error))?;
        let given = keywords.iter().copied().zip(values.into_iter().skip(1));
        let given = given.filter_map(|(keyword, words)| Some((keyword, words.into_iter().next()?)));
        Ok(Self {
            shell,
            given: given.collect(),
        })
    }

    pub fn text(&self, keyword: &Keyword) -> Option<&str> {
        self.given
            .iter()
            .find(|(given, _)| given.name() == keyword.name())
            .map(|(_, value)| value.as_str())
    }

    pub fn has(&self, keyword: &Keyword) -> bool {
        self.text(keyword).is_some()
    }

    /// Converts a value. `expected` describes a valid one, for the error message.
    pub fn parse<T>(
        &self,
        keyword: &Keyword,
        convert: impl FnOnce(&str) -> Option<T>,
        expected: impl FnOnce() -> String,
    ) -> Outcome<Option<T>> {
        let Some(value) = self.text(keyword) else {
            return Ok(None);
        };
        convert(value.trim())
            .map(Some)
            .ok_or_else(|| self.bad_value(keyword, value, &expected()))
    }

    fn bad_value(&self, keyword: &Keyword, value: &str, expected: &str) -> Failure {
        Failure::BadInput(text!(
            self.shell,
            BadValue,
            keyword.name(),
            safe(value),
            expected,
            keyword.example
        ))
    }

    /// A value that must not be empty.
    pub fn name(&self, keyword: &Keyword) -> Outcome<Option<String>> {
        let value = self.text(keyword).map(String::from);
        self.parse(
            keyword,
            |trimmed| value.filter(|_| !trimmed.is_empty()),
            || text!(self.shell, ExpectName),
        )
    }

    pub fn number(&self, keyword: &Keyword, range: RangeInclusive<u32>) -> Outcome<Option<u32>> {
        let convert = |value: &str| value.parse().ok().filter(|number| range.contains(number));
        self.parse(keyword, convert, || {
            text!(self.shell, ExpectNumber, range.start(), range.end())
        })
    }

    pub fn seconds(&self, keyword: &Keyword) -> Outcome<Option<Micros>> {
        self.parse(keyword, parse_seconds, || text!(self.shell, ExpectSeconds))
    }

    /// A second, or else the text of a mark.
    pub fn bound(&self, keyword: &Keyword) -> Outcome<Option<Bound>> {
        let bound = |text: String| Bound::parse(text, &parse_seconds);
        Ok(self.name(keyword)?.map(bound))
    }

    /// A value that must be one of `choices`, in any letter case.
    pub fn choice<T: Copy>(&self, keyword: &Keyword, choices: &[(&str, T)]) -> Outcome<Option<T>> {
        let convert = |value: &str| {
            choices
                .iter()
                .find(|(word, _)| word.eq_ignore_ascii_case(value))
                .map(|&(_, choice)| choice)
        };
        self.parse(keyword, convert, || {
            let words: Vec<&str> = choices.iter().map(|&(word, _)| word).collect();
            text!(self.shell, ExpectOneOf, words.join(", "))
        })
    }

    /// Fails if both were given.
    pub fn refuse_both(&self, one: &Keyword, other: &Keyword) -> Outcome {
        if self.has(one) && self.has(other) {
            return Err(Failure::BadInput(text!(
                self.shell,
                NotBoth,
                one.name(),
                other.name()
            )));
        }
        Ok(())
    }
}

/// Takes `2`, `0.5` and `.5`. A comma could mean two things, and is refused.
pub fn parse_seconds(text: &str) -> Option<Micros> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if whole.len() + fraction.len() == 0
        || !whole
            .bytes()
            .chain(fraction.bytes())
            .all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let whole: u32 = format!("0{whole}").parse().ok()?;
    let micros: u32 = format!("{fraction:0<6.6}").parse().ok()?;
    let is_tiny = micros == 0 && fraction.bytes().any(|digit| digit != b'0');
    Some(Micros::from(whole) * 1_000_000 + Micros::from(micros) + Micros::from(is_tiny))
}

/// Splits a command line as `ReadArgs` does. A quoted word keeps its quotes.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let words = line.split(move |character| {
        is_quoted ^= character == '"';
        !is_quoted && matches!(character, ' ' | '\t' | '\n' | '=')
    });
    words.filter(|word| !word.is_empty())
}

/// Finds the word that `ReadArgs` has refused. Its error code gives only the kind of mistake.
fn explain(
    shell: &Shell,
    command: &str,
    keywords: &[&Keyword],
    line: &str,
    error: Error,
) -> Failure {
    if matches!(error, Error::Memory) || error == Error::Dos(ERROR_NO_FREE_STORE as i32) {
        return Error::Memory.into();
    }
    let mut words = words(line).skip(1);
    let mut unused = keywords.to_vec();
    while let Some(word) = words.next() {
        let is_named = |keyword: &Keyword| keyword.name().eq_ignore_ascii_case(word);
        let named = unused.iter().position(|keyword| is_named(keyword));
        let plain = unused
            .iter()
            .position(|keyword| !keyword.template.contains('/'));
        let problem = match named.or(plain).map(|at| unused.remove(at)) {
            Some(keyword) if named.is_none() || keyword.template.contains("/S") => continue,
            Some(_) if words.next().is_some() => continue,
            Some(keyword) => text!(shell, NeedsValue, keyword.name(), keyword.example),
            None if keywords.iter().copied().any(is_named) => {
                text!(shell, KeywordTwice, word.to_ascii_uppercase())
            }
            None => text!(shell, UnknownKeyword, safe(word.trim_matches('"')), command),
        };
        return Failure::BadInput(problem);
    }
    Failure::BadInput(text!(shell, BadArguments, cause(shell, error), command))
}

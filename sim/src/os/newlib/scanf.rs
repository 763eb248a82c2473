//! `sscanf` and `fscanf`, with the conversions for numbers, characters and words.

use super::buffers::{self, with_stream};
use super::headers::EOF;
use super::numbers::{double, integer, is_space};
use super::variadic::{Arguments, integer_bits};
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Result, Rule, Sim, cost};
use std::collections::VecDeque;

pub fn add_calls(newlib: &mut Library) {
    newlib.call("sscanf", cost::HEAVY, async |sim, args| {
        let text = to_latin1(&sim.read_string(args[0])?);
        scan(sim, args, Input::Text(text.into())).await
    });
    newlib.call("fscanf", cost::HEAVY, async |sim, args| {
        scan(sim, args, Input::File(args[0])).await
    });
}

enum Input {
    Text(VecDeque<u8>),
    File(u32),
}

impl Input {
    fn with_unread<T>(
        &mut self,
        sim: &Sim,
        action: impl FnOnce(&mut VecDeque<u8>) -> T,
    ) -> Result<T> {
        match self {
            Self::Text(bytes) => Ok(action(bytes)),
            Self::File(file) => with_stream(sim, *file, |stream| action(&mut stream.unread)),
        }
    }

    async fn peek(&self, sim: &Sim) -> Result<Option<u8>> {
        match self {
            Self::Text(bytes) => Ok(bytes.front().copied()),
            Self::File(file) => buffers::peek(sim, *file).await,
        }
    }

    /// Takes up to `most` characters, as long as they are `wanted`.
    async fn take(
        &mut self,
        sim: &Sim,
        most: usize,
        wanted: impl Fn(char) -> bool,
    ) -> Result<Vec<u8>> {
        let mut taken = Vec::new();
        while taken.len() < most && (self.peek(sim).await?).is_some_and(|byte| wanted(byte.into()))
        {
            taken.extend(self.with_unread(sim, VecDeque::pop_front)?);
        }
        Ok(taken)
    }

    /// Reads one conversion, and returns the bytes to store: none if the input does not match.
    async fn convert(
        &mut self,
        sim: &Sim,
        width: Option<usize>,
        length: &str,
        kind: char,
    ) -> Result<Vec<u8>> {
        if kind == 'c' {
            return self.take(sim, width.unwrap_or(1), |_| true).await;
        }
        self.take(sim, usize::MAX, is_space).await?;
        let word = self
            .take(sim, width.unwrap_or(usize::MAX), |c| !is_space(c))
            .await?;
        let text = String::from_utf8_lossy(&word);
        let whole = |base| {
            let (value, used) = integer(&text, base);
            let bytes = usize::from(integer_bits(length) / 8);
            (
                value.to_be_bytes()[size_of::<i128>() - bytes..].to_vec(),
                used,
            )
        };
        let (bytes, used) = match (kind, length) {
            ('s', "") => ([&word[..], &[0]].concat(), word.len()),
            ('d' | 'u', _) => whole(10),
            ('i', _) => whole(0),
            ('o', _) => whole(8),
            ('x' | 'X', _) => whole(16),
            ('e' | 'f' | 'g', "") => {
                double(&text).map(|(value, used)| ((value as f32).to_be_bytes().into(), used))?
            }
            ('e' | 'f' | 'g', "l") => {
                double(&text).map(|(value, used)| (value.to_be_bytes().into(), used))?
            }
            _ => return Rule::UnmodelledCall.broken(format!("the format %{length}{kind}")),
        };
        self.with_unread(sim, |unread| {
            (word[used..].iter().rev()).for_each(|&byte| unread.push_front(byte))
        })?;
        Ok(if used == 0 { Vec::new() } else { bytes })
    }
}

/// Returns how many values were stored, or `EOF` if the input ended before the first conversion.
async fn scan(sim: &Sim, args: Args, mut input: Input) -> Result<u32> {
    let (format, mut places) = (sim.read_string(args[1])?, Arguments::after(sim, args, 1)?);
    let (mut format, mut stored) = (format.chars().peekable(), 0);
    while let Some(character) = format.next() {
        let matches = if is_space(character) {
            input.take(sim, usize::MAX, is_space).await?;
            true
        } else if character != '%' || format.next_if_eq(&'%').is_some() {
            !input.take(sim, 1, |c| c == character).await?.is_empty()
        } else {
            let mut part = |set: &str| {
                String::from_iter(std::iter::from_fn(|| format.next_if(|&c| set.contains(c))))
            };
            let (star, width, length) = (part("*"), part("0123456789"), part("hljztL"));
            let kind = format.next().unwrap_or('%');
            let bytes = input
                .convert(sim, width.parse().ok(), &length, kind)
                .await?;
            if star.is_empty() && !bytes.is_empty() {
                sim.write_bytes(places.word()?, &bytes)?;
                stored += 1;
            }
            !bytes.is_empty()
        };
        if !matches {
            let is_empty = stored == 0 && input.peek(sim).await?.is_none();
            return Ok(if is_empty { EOF } else { stored });
        }
    }
    Ok(stored)
}

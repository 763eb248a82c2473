//! What grows with the length of the run goes to the page as lists of numbers: each list its length
//! and then its entries, each number in groups of seven bits, all deflated and in base 64.

use std::io::Write;

use anyhow::Result;
use base64::Engine;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use hieronymus_recording::Micros;

#[derive(Default)]
pub struct Lists(Vec<u8>);

impl Lists {
    pub fn add(&mut self, numbers: impl ExactSizeIterator<Item = u64>) {
        for number in [numbers.len() as u64].into_iter().chain(numbers) {
            prost::encoding::encode_varint(number, &mut self.0);
        }
    }

    /// Adds indices, each counted from 1, with 0 for none.
    pub fn add_optional(&mut self, indices: impl ExactSizeIterator<Item = Option<usize>>) {
        self.add(indices.map(|index| index.map_or(0, |index| index as u64 + 1)));
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Adds rising times, each as its distance from the one before.
    pub fn add_times(&mut self, times: impl ExactSizeIterator<Item = Micros>) {
        let mut last = 0;
        self.add(times.map(|time| time - std::mem::replace(&mut last, time)));
    }

    pub fn pack(self) -> Result<String> {
        let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
        deflated.write_all(&self.0)?;
        Ok(base64::engine::general_purpose::STANDARD.encode(deflated.finish()?))
    }
}

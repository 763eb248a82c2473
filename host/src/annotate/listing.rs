//! The text of an annotation: the busiest lines, and the instructions under their lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hieronymus_recording::Names;
use hieronymus_report::text::safe;

use super::disassembly::{Vectors, disassemble};
use super::source::Sources;
use super::weights::{FunctionWeights, Weights};
use crate::image::Image;

/// How many lines the summary above the listing has.
const BUSIEST_LINES: usize = 5;

/// A source file, and a line in it.
type Line<'a> = (&'a str, u32);

pub struct Listing<'a> {
    pub names: &'a Names,
    pub weights: &'a FunctionWeights,
    pub image: Option<&'a Image>,
    pub vectors: Vectors,
    pub sources: Sources<'a>,
}

impl<'a> Listing<'a> {
    fn line_at(&self, offset: u32) -> Option<Line<'a>> {
        let (file, line) = super::line_at(self.names, offset)?;
        Some((&self.names.files[file], line))
    }

    fn quote(&mut self, (file, line): Line) -> String {
        let text = self.sources.line(file, line).unwrap_or_default();
        let text = text.trim().replace('\t', " ");
        safe(format!("{}:{line}  {text}", self.names.short_path(file)).trim_end())
    }

    /// The table above the listing. It sums each line's instructions, which the compiler scatters.
    pub fn busiest_lines(&mut self) -> String {
        let mut lines = BTreeMap::<_, Weights>::new();
        for (&offset, &here) in &self.weights.by_offset {
            if let Some(line) = self.line_at(offset) {
                lines.entry(line).or_default().add(here);
            }
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(_, sum)| Reverse(sum.total));
        let mut text = String::new();
        if !lines.is_empty() {
            text += "\n  Self  Total  Busiest lines\n";
        }
        for (line, sum) in lines.into_iter().take(BUSIEST_LINES) {
            let columns = sum.columns(self.weights.sum.total);
            text += &format!("{columns}  {}\n", self.quote(line));
        }
        text
    }

    /// The instructions at `offsets`. Without the code, only those that have samples are listed.
    pub fn instructions(&mut self, title: &str, offsets: &[u32]) -> String {
        let mut text = format!("\n  Self  Total  {title}\n");
        let mut last_line = None;
        for &offset in offsets {
            let link = self.names.link_address(offset);
            let instruction = (self.image.zip(link))
                .and_then(|(image, link)| disassemble(image, link, self.vectors));
            let here = self.weights.by_offset.get(&offset);
            if instruction.is_none() && here.is_none() {
                continue;
            }
            if let Some(line) = self.line_at(offset).filter(|&it| Some(it) != last_line) {
                text += &format!("{:15}{}\n", "", self.quote(line));
                last_line = Some(line);
            }
            let columns = (here.copied().unwrap_or_default()).columns(self.weights.sum.total);
            let address = link.map_or(offset, |link| link.0);
            let instruction = instruction.unwrap_or_default();
            text += format!("{columns}    {address:08x}  {instruction}").trim_end();
            text.push('\n');
        }
        text
    }
}

//! Finds the function at an offset in a step or two, where a binary search takes over a dozen.

use alloc::vec::Vec;

use hieronymus_recording::Function;

/// Divides a module into equal stretches, about as many as it has functions.
#[derive(Default)]
pub struct StartIndex {
    /// An offset shifted right by this is the number of its stretch.
    shift: u32,
    /// By stretch: how many functions start before it.
    before: Vec<u32>,
}

impl StartIndex {
    /// `functions` are in order of their starts.
    pub fn new(functions: &[Function]) -> Self {
        let last = functions.last().map_or(0, |it| it.start);
        let width = last / (functions.len() as u32).max(1);
        let shift = width.checked_ilog2().map_or(0, |log| log + 1).min(31);
        let mut before = Vec::new();
        for (count, function) in (0..).zip(functions) {
            let stretches = (function.start.min(last) >> shift) as usize + 1;
            before.resize(stretches.max(before.len()), count);
        }
        Self { shift, before }
    }

    /// How many of the functions start at or before `offset`.
    pub fn count_until(&self, functions: &[Function], offset: u32) -> usize {
        let stretch = (offset >> self.shift) as usize;
        let before = |at: Option<&u32>| at.map_or(functions.len(), |&count| count as usize);
        let first = before(self.before.get(stretch));
        let end = before(self.before.get(stretch.saturating_add(1)));
        first + functions[first..end].partition_point(|it| it.start <= offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_search() {
        let far = [0, 4, 8, 12, 400, 404, 9000, u32::MAX - 3];
        for starts in [&[][..], &[0], &[64], &[u32::MAX], &far[..7], &far] {
            let function = |&start: &u32| Function {
                start,
                ..Function::default()
            };
            let functions = Vec::from_iter(starts.iter().map(function));
            let index = StartIndex::new(&functions);
            for offset in (0..10_000).chain(u32::MAX - 8..=u32::MAX) {
                let expected = starts.partition_point(|&start| start <= offset);
                assert_eq!(index.count_until(&functions, offset), expected);
            }
        }
    }
}

//! Ctrl-C in the middle of a view.

use std::cell::Cell;

use hieronymus_catalogs::English;
use hieronymus_report::{Format, Options, RenderError, Resolved, print};

/// A figure from a sum that ended early would be wrong, so what is printed must be a beginning of
/// the whole report.
#[test]
fn a_cancelled_view_prints_nothing_false() {
    let recording = crate::views::game().finish();
    let views: [fn(&mut Options); 8] = [
        |_| {},
        |options| options.tree = true,
        |options| options.lines = true,
        |options| options.spikes = true,
        |options| options.callers = Some("Mesh::draw".into()),
        |options| (options.hide, options.focus) = (Some("walk".into()), Some("update".into())),
        |options| options.format = Format::Folded,
        |options| (options.format, options.tree) = (Format::Json, true),
    ];
    for view in views {
        let mut options = Options::default();
        view(&mut options);
        let profile = recording.profile(&options);
        let until_poll = |last: u32| {
            let (polls, mut out) = (Cell::new(0), String::new());
            let is_cancelled = || polls.replace(polls.get() + 1) >= last;
            let resolved = Resolved::cancellable(&profile, &options, &is_cancelled);
            let result = print(&resolved, &English, &mut out, &mut String::new());
            (result, out, polls.get())
        };
        let (result, whole, polls) = until_poll(u32::MAX);
        assert!(result.is_ok() && polls > 20);
        for last in (0..polls).step_by(polls.div_ceil(60) as usize) {
            let (result, out, _) = until_poll(last);
            assert_eq!(result, Err(RenderError::Write));
            assert!(whole.starts_with(&out), "{out}");
        }
    }
}

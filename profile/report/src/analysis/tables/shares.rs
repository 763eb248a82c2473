//! The tables of tasks, modules and functions.

use core::fmt;

use hieronymus_catalogs::Msg;

use crate::analysis::shares::{Share, Shares};
use crate::model::resolved::TaskTimes;
use crate::model::resolved::function::FunctionId;
use crate::text::grid::Align;
use crate::text::layout::{FUNCTION, Layout, SELF, SHARE, TOTAL};

pub fn tasks(page: &mut Layout) -> fmt::Result {
    let resolved = page.resolved;
    if resolved.total() == 0 {
        return Ok(());
    }
    let weight = |times: &TaskTimes| times.weights().of(resolved.counted());
    let mut tasks = resolved.tasks();
    tasks.retain(|times| !resolved.is_idle(times.task) && weight(times) != 0);
    page.table(&[SHARE, page.amount_column(), (Msg::ColumnTask, Align::Rest)])?;
    let shown = page.top_visible(&tasks, weight);
    for times in shown {
        let (weight, name) = (weight(times), page.task(times.task));
        page.row(&[&page.share(weight), &page.amount(weight), &name])?;
    }
    page.more(shown.len(), tasks.len())?;
    // All idle tasks make one row, which comes last and which `TOP` does not count.
    let idle = resolved.total() - tasks.iter().map(weight).sum::<u64>();
    if idle >= page.least_weight().max(1) {
        let name = page.text(Msg::RowIdle, &[]);
        page.row(&[&page.share(idle), &page.amount(idle), &name])?;
    }
    Ok(())
}

pub fn modules(page: &mut Layout, shares: &Shares) -> fmt::Result {
    if shares.modules.is_empty() {
        return Ok(());
    }
    let title = (Msg::ColumnModule, Align::Rest);
    page.table(&[SELF, page.amount_column(), TOTAL, title])?;
    let shown = page.top_visible(&shares.modules, |share| share.own);
    for share in shown {
        let (own, total) = (page.share(share.own), page.share(share.total));
        let name = page.resolved.functions.module_name(share.id);
        page.row(&[&own, &page.amount(share.own), &total, name])?;
    }
    page.more(shown.len(), shares.modules.len())
}

pub fn functions(page: &mut Layout, shares: &Shares) -> fmt::Result {
    if shares.functions.is_empty() {
        return Ok(());
    }
    let functions = &page.resolved.functions;
    let shown = page.top_visible(&shares.functions, |share| share.own);
    let labels = page
        .resolved
        .labels(&mut shown.iter().map(|share| share.id));
    let module = |share: &Share<FunctionId>| functions.module_name(functions[share.id].module);
    let modules = page.names(Msg::ColumnModule, &mut shown.iter().map(module));
    page.table(&[SELF, page.amount_column(), TOTAL, modules, FUNCTION])?;
    for share in shown {
        let (own, total) = (page.share(share.own), page.share(share.total));
        let amount = page.amount(share.own);
        page.row(&[&own, &amount, &total, module(share), labels.name(share.id)])?;
    }
    page.more(shown.len(), shares.functions.len())
}

//! The person at the machine, who does what `--user` says.

use std::path::PathBuf;
use std::str::FromStr;

use super::keys::{Chord, Key};
use super::window::{self, Details, Window};
use crate::abi::constant;
use crate::kernel::tasks::NewTask;
use crate::os::commodities;
use crate::{Owner, Result, Sim};

/// Microseconds between two movements, in which the program can answer the first.
const PACE: u64 = 20_000;
/// The priority of `input.device`, on whose task input is handled.
const PRIORITY: i8 = 20;

/// The user's actions at one second.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    actions: Vec<Action>,
    second: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Key(Chord),
    Click(Place),
    Drag((i32, i32), (i32, i32)),
    Point(Place),
    Wheel(i16),
    Resize((i32, i32)),
    Close,
    Picture(PathBuf),
    Transcript(PathBuf),
    Exchange(u32),
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    /// A point from the upper left corner of the window's inside; if negative, from the opposite
    /// edge.
    Point((i32, i32)),
    /// The first text in the window that reads so.
    Text(String),
}

fn pair(text: &str) -> Option<(i32, i32)> {
    let (x, y) = text.trim().split_once(',')?;
    Some((x.parse::<i16>().ok()?.into(), y.parse::<i16>().ok()?.into()))
}

impl FromStr for Action {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (verb, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let place = || pair(rest).map_or_else(|| Place::Text(rest.into()), Place::Point);
        let action = match (verb, rest) {
            ("close", "") => Some(Self::Close),
            (_, "") => None,
            ("key", _) => Some(Self::Key(rest.parse()?)),
            ("click", _) => Some(Self::Click(place())),
            ("point", _) => Some(Self::Point(place())),
            ("drag", _) => (rest.split_once(' '))
                .and_then(|(from, to)| Some(Self::Drag(pair(from)?, pair(to)?))),
            ("wheel", _) => rest.parse().ok().map(Self::Wheel),
            ("resize", _) => pair(rest).map(Self::Resize),
            ("png", _) => Some(Self::Picture(rest.into())),
            ("text", _) => Some(Self::Transcript(rest.into())),
            ("exchange", "disable") => Some(Self::Exchange(constant!(CXCMD_DISABLE))),
            ("exchange", "enable") => Some(Self::Exchange(constant!(CXCMD_ENABLE))),
            ("exchange", "remove") => Some(Self::Exchange(constant!(CXCMD_KILL))),
            _ => None,
        };
        action.ok_or_else(|| {
            format!(
                "'{text}' is none of: key KEY, click X,Y or TEXT, point X,Y or TEXT, drag X,Y X,Y, \
                 wheel N, resize W,H, close, png FILE, text FILE, exchange disable|enable|remove"
            )
        })
    }
}

impl FromStr for Turn {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (actions, second) = (text.rsplit_once('@')).ok_or("say when, as in 'key down@2.5'")?;
        Ok(Self {
            actions: (actions.split(';').map(str::parse)).collect::<std::result::Result<_, _>>()?,
            second: crate::options::second(second)?,
        })
    }
}

struct User<'a> {
    sim: &'a Sim,
    mouse: (i32, i32),
}

impl User<'_> {
    /// Carries out an action. Returns the reason if it could not.
    async fn act(&mut self, action: &Action) -> Result<Option<String>> {
        let sim = self.sim;
        let window = match (action, window::current(sim)) {
            (Action::Exchange(command), _) => {
                return commodities::command(sim, *command).map(|()| None);
            }
            (Action::Key(chord), _) if !commodities::pass(sim, chord)? => return Ok(None),
            (Action::Key(_), None) => return Ok(None),
            (_, None) => return Ok(Some("no window is open".into())),
            (_, Some(window)) => window,
        };
        let buttons = constant!(IDCMP_MOUSEBUTTONS);
        match action {
            Action::Key(chord) => self.press(&window, chord).await?,
            Action::Point(place) | Action::Click(place) => {
                if !self.point(&window, place).await? {
                    return Ok(Some("the window has no such text".into()));
                } else if matches!(action, Action::Click(_)) {
                    self.tell(buttons, constant!(SELECTDOWN)).await?;
                    self.tell(buttons, constant!(SELECTUP)).await?;
                }
            }
            Action::Drag(from, to) => {
                for (point, code) in [(from, constant!(SELECTDOWN)), (to, constant!(SELECTUP))] {
                    self.point(&window, &Place::Point(*point)).await?;
                    self.tell(buttons, code).await?;
                }
            }
            Action::Wheel(turns) => {
                let details = Details {
                    code: constant!(IMSGCODE_INTUIWHEELDATA),
                    wheel: Some(*turns),
                    ..Details::default()
                };
                self.send(constant!(IDCMP_EXTENDEDMOUSE), details).await?;
            }
            Action::Resize(size) if window.has(constant!(WFLG_SIZEGADGET)) => {
                window.resize(sim, *size)?;
                self.tell(constant!(IDCMP_NEWSIZE), constant!(NSCODE_FINAL))
                    .await?;
            }
            Action::Close if window.has(constant!(WFLG_CLOSEGADGET)) => {
                self.tell(constant!(IDCMP_CLOSEWINDOW), 0).await?;
            }
            Action::Picture(path) => {
                let png = window.picture(sim)?.png(&sim.options.pens.palette());
                return Ok(self.save(path, png.map_err(std::io::Error::other)));
            }
            Action::Transcript(path) => {
                return Ok(self.save(path, Ok(window.inside(sim)?.transcript().into())));
            }
            _ => return Ok(Some("the window has no such gadget".into())),
        }
        Ok(None)
    }

    fn save(&self, path: &PathBuf, bytes: std::io::Result<Vec<u8>>) -> Option<String> {
        let written =
            bytes.and_then(|bytes| std::fs::write(self.sim.options.dir.join(path), bytes));
        written.err().map(|error| error.to_string())
    }

    /// Moves the mouse to a place in the window. Returns whether there is such a place.
    async fn point(&mut self, window: &Window, place: &Place) -> Result<bool> {
        let inside = window.inside(self.sim)?;
        let wrap = |at: i32, size: i32| if at < 0 { size + at } else { at };
        self.mouse = match place {
            Place::Point((x, y)) => (wrap(*x, inside.width), wrap(*y, inside.height)),
            Place::Text(text) => match inside.writings.iter().find(|at| at.text == *text) {
                Some(writing) => writing.middle(),
                None => return Ok(false),
            },
        };
        if window.has(constant!(WFLG_REPORTMOUSE)) {
            self.tell(constant!(IDCMP_MOUSEMOVE), 0).await?;
        }
        Ok(true)
    }

    async fn press(&self, window: &Window, chord: &Chord) -> Result<()> {
        let (class, code) = match (chord.key, chord.character()) {
            (Key::Raw(code), _) => (constant!(IDCMP_RAWKEY), code),
            (_, character) => (constant!(IDCMP_VANILLAKEY), character.unwrap_or(0).into()),
        };
        let details = Details {
            code,
            qualifiers: chord.pressed(),
            ..Details::default()
        };
        match window.has(constant!(WFLG_ACTIVATE)) {
            true => self.send(class, details).await,
            false => Ok(()),
        }
    }

    async fn tell(&self, class: u32, code: u32) -> Result<()> {
        self.send(
            class,
            Details {
                code,
                ..Details::default()
            },
        )
        .await
    }

    async fn send(&self, class: u32, details: Details) -> Result<()> {
        if let Some(window) = window::current(self.sim) {
            let mouse = self.mouse;
            window.tell(self.sim, class, Details { mouse, ..details })?;
        }
        self.sim.sleep(self.sim.microseconds(PACE)).await
    }
}

/// Starts the task that takes the turns, if there are any.
pub fn start(sim: &Sim) -> Result<()> {
    let mut turns = sim.options.user.clone();
    turns.sort_by(|one, other| one.second.total_cmp(&other.second));
    if turns.is_empty() {
        return Ok(());
    }
    let task = NewTask {
        name: Some("user"),
        priority: PRIORITY,
        stack_size: 8192,
        lock_stack: true,
        owner: Owner::System,
        is_process: false,
    };
    let body = async move |sim: &Sim| {
        let mut user = User { sim, mouse: (0, 0) };
        for Turn { actions, second } in turns {
            sim.sleep(sim.seconds(second).saturating_sub(sim.now()))
                .await?;
            for action in &actions {
                if let Some(why) = user.act(action).await? {
                    sim.refuse(&format!("--user cannot do {action:?} at {second} s: {why}"));
                    return Ok(());
                }
            }
        }
        Ok(())
    };
    sim.create_task(task, body).map(drop)
}

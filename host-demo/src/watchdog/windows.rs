//! The watchdog for Windows, which is a job object.

use super::Prompts;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::{Child, Command};
use std::ptr;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};

/// When this handle closes, Windows ends the program with all that it has started.
pub struct Watchdog(Option<OwnedHandle>);

/// `Command` alone finds only an `.exe`, and `npx`, `az` and `gcloud` are `.cmd` files.
pub fn command(program: &str) -> Command {
    Command::new(which::which(program).unwrap_or_else(|_| program.into()))
}

/// A program in a job keeps the console, so it can always prompt.
pub fn start(command: &mut Command, _: Prompts) -> std::io::Result<(Child, Watchdog)> {
    let child = command.spawn()?;
    let job = job_for(&child);
    Ok((child, Watchdog(job)))
}

fn job_for(child: &Child) -> Option<OwnedHandle> {
    // SAFETY: both arguments may be null, and the result is null or a handle that nobody else owns.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
    let job =
        OwnedHandle::try_from(job).ok().filter(|job| set_limits(job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE))?;
    // SAFETY: both handles are open.
    let is_assigned = unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) } != 0;
    is_assigned.then_some(job)
}

fn set_limits(job: &OwnedHandle, flags: u32) -> bool {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let (place, size) = (ptr::from_ref(&limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: the handle is open, and `limits` is of the type that this class of information has.
    unsafe {
        SetInformationJobObject(job.as_raw_handle(), JobObjectExtendedLimitInformation, place, size) != 0
    }
}

impl Watchdog {
    /// Leaves the program, and whatever it has started, to run on.
    pub fn dismiss(self) {
        if let Some(job) = self.0 {
            set_limits(&job, 0);
        }
    }

    /// Ends whatever is left of the program.
    pub fn end(self, child: &mut Child) {
        drop(self.0);
        drop(child.kill().and_then(|()| child.wait()));
    }
}

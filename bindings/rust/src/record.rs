//! Records and their kinds.

use crate::error::text;
use crate::ffi;
use std::fmt;
use std::ops::BitOr;

/// A branch, a break in the flow or a note. cstrace/trace.h gives each kind's use of the fields.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// The address of the branch.
    pub from: u64,
    /// Where execution went on, or 0 if the hardware did not say.
    pub to: u64,
    /// How many ran since the thread's last record, a branch included.
    pub instructions: u32,
    /// What the record is.
    pub kind: Kind,
    /// Whether the branch jumped.
    pub taken: bool,
    /// A branch's size in bytes, or a gap's cause.
    pub detail: u16,
}

impl Record {
    /// Whether it is an executed branch.
    #[inline]
    pub fn is_branch(&self) -> bool {
        self.kind.0 < Kind::ENTER.0
    }
}

/// What a record is. A newer library may give kinds that are not named here.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Kind(u8);

#[allow(missing_docs)]
impl Kind {
    pub const CONDITIONAL: Self = Self(0);
    pub const JUMP: Self = Self(1);
    pub const CALL: Self = Self(2);
    pub const INDIRECT_JUMP: Self = Self(3);
    pub const INDIRECT_CALL: Self = Self(4);
    pub const RETURN: Self = Self(5);
    pub const EXCEPTION_RETURN: Self = Self(6);
    pub const ENTER: Self = Self(16);
    pub const LEAVE: Self = Self(17);
    pub const EXCEPTION: Self = Self(18);
    pub const GAP: Self = Self(19);
    pub const TIME: Self = Self(32);
    pub const CYCLES: Self = Self(33);
    pub const CPU: Self = Self(34);
    pub const THREAD: Self = Self(35);
    pub const TRANSACTION: Self = Self(36);
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: every kind has a static name.
        formatter.pad(&unsafe { text(ffi::cstrace_kind_name(self.0.into())) })
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// What a trace shows beside the path. Combine them with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Show(pub(crate) u32);

#[allow(missing_docs)]
impl Show {
    pub const EXCEPTIONS: Self = Self(1 << 0);
    pub const TIME: Self = Self(1 << 1);
    pub const CYCLES: Self = Self(1 << 2);
    pub const CPU: Self = Self(1 << 3);
    pub const THREAD: Self = Self(1 << 4);
    pub const TRANSACTIONS: Self = Self(1 << 5);
}

impl BitOr for Show {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

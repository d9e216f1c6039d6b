//! How a program finds a journal's daemon and talks to it.

pub mod socket;
pub mod visitor;

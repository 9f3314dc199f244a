//! The clients: who they are, how each class behaves, and what they do with an answer.

mod class;
mod index;
mod requests;

pub use class::ClassState;
pub use index::ClientIndex;
pub use requests::Clients;

//! What the simulated driver does for a function that it has no model of.

use super::{FunctionPlan, Plan, StatusPlace};
use crate::model::{Field, Type};
use crate::syntax::{Direction, Ident};

/// What is written through one parameter.
pub(crate) enum Answer<'a> {
    /// The count of an array, which is zero.
    NoElements(&'a Ident),
    FreshHandle(&'a Ident),
}

impl<'a> Plan<'a> {
    /// `None` if the function has an output that cannot be made up, and so must refuse.
    pub fn answers(&self, planned: &FunctionPlan<'a>) -> Option<Vec<Answer<'a>>> {
        if planned.status != StatusPlace::Returned {
            return None;
        }
        let params = &planned.function.def.params;
        let is_output = |param: &&Field| {
            param.notes.direction != Direction::In && self.index.resolve(&param.ty).pointers > 0
        };
        let mut answers = Vec::new();
        for param in params.iter().filter(is_output) {
            let ty = self.index.resolve(&param.ty);
            let is_handle = ty.pointers == 1 && matches!(self.index.definition(&ty), Some(Type::Handle));
            if let Some(count) = param.notes.count_field() {
                // The array is left alone, which is right only if its count is an output too.
                if !params.iter().filter(is_output).any(|other| other.name == *count) {
                    return None;
                }
            } else if params.iter().any(|array| array.notes.count_field() == Some(&param.name)) {
                answers.push(Answer::NoElements(&param.name));
            } else if is_handle && param.notes.range.is_none() {
                answers.push(Answer::FreshHandle(&param.name));
            } else {
                return None;
            }
        }
        Some(answers)
    }
}

//! Writes the model's types in C, beside an API's own header. That header need not have every name of the model.

use std::collections::HashSet;

use crate::model::{Item, Provenance, Type};
use crate::plan::Plan;
use crate::syntax::{CType, Ident};

pub(super) struct Speller<'a> {
    plan: &'a Plan<'a>,
    declared: HashSet<&'a Ident>,
    /// What must stand before the types that have been spelled.
    pub declarations: Vec<String>,
}

impl<'a> Speller<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Self { plan, declared: HashSet::new(), declarations: Vec::new() }
    }

    /// A typedef is seen through, which gives the same type.
    pub fn spell(&mut self, ty: &CType) -> String {
        let ty = self.plan.index.resolve(ty);
        let (start, stars) = (if ty.is_const { "const " } else { "" }, "*".repeat(ty.pointers));
        match (self.plan.index.item(&ty), ty.name()) {
            (Some(item), _) if matches!(item.def, Type::Handle) && ty.is_const => {
                format!("{} const{stars}", self.base(item))
            }
            (Some(item), _) => format!("{start}{}{stars}", self.base(item)),
            // A table.
            (None, Some(_)) if ty.pointers > 0 => format!("{start}void{stars}"),
            (None, _) => ty.to_string(),
        }
    }

    fn base(&mut self, item: &'a Item<Type>) -> String {
        // The headers of a registry have only some of its types, and give each the tag `_NAME`. So do those of ours.
        let has_tag = self.plan.config.registry.is_some() || item.provenance == Provenance::Extra;
        let (name, keyword) = (&item.name, if let Type::Union(_) = item.def { "union" } else { "struct" });
        match (&item.def, &item.spelled) {
            (_, Some(spelled)) if spelled.to_string().contains(['(', '[', '*']) => {
                format!("__typeof__({spelled})")
            }
            (_, Some(spelled)) => spelled.to_string(),
            (Type::Enum(enumeration), None) if has_tag || enumeration.implied.is_empty() => {
                self.spell(&enumeration.integer)
            }
            (Type::Callback(signature), None) => {
                let own = format!("{}_{name}", self.plan.crate_name);
                if self.declared.insert(name) {
                    let params = Vec::from_iter(signature.params.iter().map(|param| self.spell(&param.ty)));
                    let params = if params.is_empty() { "void".into() } else { params.join(", ") };
                    let declaration =
                        format!("typedef {} (*{own})({params});", self.spell(&signature.returns));
                    self.declarations.push(declaration);
                }
                own
            }
            (Type::Handle | Type::Opaque | Type::Struct(_) | Type::Union(_), None) if has_tag => {
                if self.declared.insert(name) {
                    self.declarations.push(format!("{keyword} _{name};"));
                }
                format!("{keyword} _{name}{}", if let Type::Handle = item.def { "*" } else { "" })
            }
            _ => name.to_string(),
        }
    }
}

//! Turns a schema that refers to types by name into one that refers to them by place.

use std::collections::BTreeMap;

use super::{Answer, Chain, Field, Function, Schema, Shape, Type, TypeId};

impl Schema<String> {
    /// The same schema with places for names. `None` if a name is unknown.
    pub fn numbered(self) -> Option<Schema> {
        let places =
            Places(self.types.iter().zip(0..).map(|(ty, at)| (ty.name.clone(), TypeId(at))).collect());
        let Self { name, api, success, notices, rules, .. } = self;
        let mut schema = Schema { name, api, success, notices, rules, ..Schema::default() };
        for Type { name, size, is, signed, answers } in self.types {
            let answers = answers.into_iter().map(|(query, answer)| Some((query, places.answer(answer)?)));
            let answers = answers.collect::<Option<_>>()?;
            schema.types.push(Type { name, size, is: places.shape(is)?, signed, answers });
        }
        for Chain { header, links, foreign } in self.chains {
            let links = links.into_iter().map(|(stype, name)| Some((stype, places.of(&name)?)));
            schema.chains.push(Chain {
                header: places.of(&header)?,
                links: links.collect::<Option<_>>()?,
                foreign,
            });
        }
        for Function { name, returns, params, traits, meaning, verdict } in self.functions {
            schema.functions.push(Function {
                name,
                returns: places.of(&returns)?,
                params: places.fields(params)?,
                traits,
                meaning,
                verdict,
            });
        }
        Some(schema)
    }

    /// For a recorder that holds the schema to the running library.
    pub fn parts_mut(&mut self) -> (&mut [Type<String>], &mut [Chain<String>]) {
        (&mut self.types, &mut self.chains)
    }
}

struct Places(BTreeMap<String, TypeId>);

impl Places {
    fn of(&self, name: &str) -> Option<TypeId> {
        self.0.get(name).copied()
    }

    fn fields(&self, named: Vec<Field<String>>) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for Field { name, ty, offset, read, life, qualifiers } in named {
            fields.push(Field { name, ty: self.of(&ty)?, offset, read, life, qualifiers });
        }
        Some(fields)
    }

    fn answer(&self, answer: Answer<String>) -> Option<Answer> {
        Some(match answer {
            Answer::One(name) => Answer::One(self.of(&name)?),
            Answer::Many(name) => Answer::Many(self.of(&name)?),
        })
    }

    fn shape(&self, shape: Shape<String>) -> Option<Shape> {
        Some(match shape {
            Shape::Opaque => Shape::Opaque,
            Shape::Address => Shape::Address,
            Shape::Unsigned => Shape::Unsigned,
            Shape::Signed => Shape::Signed,
            Shape::Float => Shape::Float,
            Shape::Char => Shape::Char,
            Shape::Enum(names) => Shape::Enum(names),
            Shape::Flags(names) => Shape::Flags(names),
            Shape::Status(names) => Shape::Status(names),
            Shape::Struct(members) => Shape::Struct(self.fields(members)?),
            Shape::Union(members) => Shape::Union(self.fields(members)?),
            Shape::Pointer(target) => Shape::Pointer(self.of(&target)?),
            Shape::Array(element) => Shape::Array(self.of(&element)?),
        })
    }
}

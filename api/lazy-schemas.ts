/**
 * Compiles each schema when it is first used. Compiling them all is a fifth of the start's work and
 * memory, and most never are: few requests fail, and lists write their own JSON.
 */
import { AjvCompiler, type BuildCompilerFromPool } from '@fastify/ajv-compiler';
import { SerializerSelector, type SerializerFactory } from '@fastify/fast-json-stringify-compiler';
import type { FastifyServerOptions } from 'fastify';

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

export function lazySchemas(): NonNullable<FastifyServerOptions['schemaController']> {
  const validators = AjvCompiler();
  const serializers = SerializerSelector();

  const buildValidator = (...setup: Parameters<BuildCompilerFromPool>) => {
    const compiler = once(() => validators(...setup));
    return (route: Parameters<ReturnType<BuildCompilerFromPool>>[0]) => {
      const compiled = once(() => compiler()(route));
      return (data: unknown) => (compiled()(data) ? true : { error: compiled().errors });
    };
  };
  const buildSerializer: SerializerFactory = (...setup) => {
    const compiler = serializers(...setup);
    return (route) => {
      const compiled = once(() => compiler(route));
      return (reply) => compiled()(reply);
    };
  };
  // Fastify takes any function as a validator, though its type here asks for all of Ajv's members.
  return {
    compilersFactory: {
      buildValidator: buildValidator as unknown as BuildCompilerFromPool,
      buildSerializer,
    },
  };
}

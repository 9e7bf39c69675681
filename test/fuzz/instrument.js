/** Compiles a target and all that it imports, with a counter on every branch under ingest/. */
import ts from 'typescript';
import { projectPath } from '../../infra/setup/project.js';

const WORD_LENGTH_MAX = 40;

/** Gives the number of counters, and the code's string constants for mutations to draw on. */
export function instrument(entry, outDir) {
  const words = new Set();
  let counters = 0;
  const transformer = (context) => {
    const { factory } = context;
    const count = () =>
      factory.createPostfixIncrement(
        factory.createElementAccessExpression(factory.createIdentifier('branchHits'), counters++),
      );
    const counted = (statement) =>
      factory.createBlock([factory.createExpressionStatement(count()), statement]);
    const valued = (value) =>
      factory.createParenthesizedExpression(factory.createComma(count(), value));
    const visit = (original) => {
      if (ts.isImportDeclaration(original) || ts.isExportDeclaration(original)) return original;
      if (ts.isStringLiteral(original) && original.text.length <= WORD_LENGTH_MAX) {
        words.add(original.text);
      }
      const node = ts.visitEachChild(original, visit, context);
      if (ts.isIfStatement(node)) {
        const otherwise = counted(node.elseStatement ?? factory.createEmptyStatement());
        return factory.updateIfStatement(
          node,
          node.expression,
          counted(node.thenStatement),
          otherwise,
        );
      }
      if (ts.isConditionalExpression(node)) {
        const [yes, no] = [valued(node.whenTrue), valued(node.whenFalse)];
        return factory.createConditionalExpression(node.condition, undefined, yes, undefined, no);
      }
      if (ts.isCaseClause(node)) {
        const statements = [factory.createExpressionStatement(count()), ...node.statements];
        return factory.updateCaseClause(node, node.expression, statements);
      }
      const {
        AmpersandAmpersandToken: AND,
        BarBarToken: OR,
        QuestionQuestionToken: ELSE,
      } = ts.SyntaxKind;
      if (ts.isBinaryExpression(node) && [AND, OR, ELSE].includes(node.operatorToken.kind)) {
        return factory.updateBinaryExpression(
          node,
          node.left,
          node.operatorToken,
          valued(node.right),
        );
      }
      return node;
    };
    return (file) => (file.fileName.startsWith(projectPath('ingest')) ? visit(file) : file);
  };
  const program = ts.createProgram([entry], {
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.NodeNext,
    verbatimModuleSyntax: true,
    rewriteRelativeImportExtensions: true,
    noCheck: true,
    rootDir: projectPath(),
    outDir,
  });
  program.emit(undefined, undefined, undefined, false, { after: [transformer] });
  return { counters, words: [...words] };
}

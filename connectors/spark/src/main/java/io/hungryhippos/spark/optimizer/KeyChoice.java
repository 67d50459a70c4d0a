package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.client.TableInfo.Key;
import io.hungryhippos.spark.read.HipposScan;
import io.hungryhippos.spark.read.Query;
import io.hungryhippos.spark.sharding.BucketFunction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import scala.collection.immutable.Seq;

/**
 * Finds the keys that spare a query the most shuffling. It works upwards, and keeps the best choice
 * for each way in which a node's output could be partitioned. A wrong guess costs only time,
 * because Spark checks the partitioning itself.
 */
final class KeyChoice {
  /** A scan's key, and its place in the scan's output. */
  record Pick(Key key, int output) {}

  /**
   * `picks` are by the scan's number among the plan's nodes, and `joins` are those that need no
   * shuffle. The output is partitioned by `function` of each column in `by`, if there are any.
   * `bonus` counts as saved only once a later step makes use of that partitioning.
   */
  record Choice(
      Map<Integer, Pick> picks,
      Set<Integer> joins,
      double saved,
      double bonus,
      Set<ExprId> by,
      String function) {
    static final Choice NONE = new Choice(Map.of(), Set.of(), 0, 0, Set.of(), "");

    Choice by(Set<ExprId> columns) {
      return columns.isEmpty()
          ? new Choice(picks, joins, saved, 0, columns, "")
          : new Choice(picks, joins, saved, bonus, columns, function);
    }

    Choice saving(double bytes) {
      return new Choice(picks, joins, saved + bonus + bytes, 0, by, function);
    }

    Choice orBetter(Choice other) {
      return other.saved + other.bonus > saved + bonus ? other : this;
    }

    Choice and(Choice other) {
      Map<Integer, Pick> allPicks = new HashMap<>(picks);
      allPicks.putAll(other.picks);
      Set<Integer> allJoins = new HashSet<>(joins);
      allJoins.addAll(other.joins);
      return new Choice(allPicks, allJoins, saved + other.saved, bonus + other.bonus, by, function);
    }

    boolean isByAnyOf(List<Expression> columns) {
      return columns.stream().map(Plans::id).anyMatch(id -> id != null && by.contains(id));
    }
  }

  private final boolean replacesBroadcasts;
  private int nodes; // Counted in the order of Plans.bottomUp.

  private KeyChoice(boolean replacesBroadcasts) {
    this.replacesBroadcasts = replacesBroadcasts;
  }

  static Choice best(LogicalPlan plan, boolean replacesBroadcasts) {
    return new KeyChoice(replacesBroadcasts).choices(plan).get(0);
  }

  /** The first is the best of all, and promises no partitioning. */
  private List<Choice> choices(LogicalPlan node) {
    List<List<Choice>> inputs = new ArrayList<>();
    for (LogicalPlan child : Plans.list(node.children())) inputs.add(choices(child));
    int number = nodes++;
    List<Choice> found = new ArrayList<>();
    found.add(inputs.stream().map(input -> input.get(0)).reduce(Choice.NONE, Choice::and));
    if (Plans.scanOf(node) != null) {
      found = ofScan(node, number);
    } else if (node instanceof Join join) {
      found.addAll(ofJoin(join, number, inputs.get(0), inputs.get(1)));
    } else if (inputs.size() == 1) {
      for (Choice input : inputs.get(0)) found.add(through(node, input));
    }
    Map<List<Object>, Choice> best = new LinkedHashMap<>();
    for (Choice choice : found) {
      for (Choice each : List.of(choice.by(Set.of()), choice)) {
        best.merge(List.of(each.by, each.function), each, Choice::orBetter);
      }
    }
    return new ArrayList<>(best.values());
  }

  private static List<Choice> ofScan(LogicalPlan node, int number) {
    HipposScan scan = Plans.scanOf(node);
    List<Attribute> output = Plans.list(node.output());
    List<Choice> found = new ArrayList<>();
    for (int i = 0; i < output.size(); i++) {
      Query.Column column = scan.query().columnOf(i);
      Key key = column == null ? null : scan.table().key(column.name());
      if (key == null || !scan.possibleKeys().contains(key)) continue;
      String function = BucketFunction.of(key, output.get(i).dataType()).canonicalName();
      Set<ExprId> by = Set.of(output.get(i).exprId());
      found.add(new Choice(Map.of(number, new Pick(key, i)), Set.of(), 0, 0, by, function));
    }
    if (scan.dimension() == null || found.isEmpty()) found.add(0, Choice.NONE);
    return found;
  }

  private static Choice through(LogicalPlan node, Choice input) {
    if (input.by.isEmpty()) return input;
    if (node instanceof Project project) return input.by(kept(project.projectList(), input));
    if (node instanceof Window window) return clustered(node, window.partitionSpec(), input);
    if (node instanceof WindowGroupLimit top) return clustered(node, top.partitionSpec(), input);
    if (node instanceof Aggregate aggregate) {
      if (input.isByAnyOf(Plans.list(aggregate.groupingExpressions()))) {
        return input.saving(weight(node)).by(kept(aggregate.aggregateExpressions(), input));
      }
      // A DISTINCT call takes two shuffles, and its argument spares only the first.
      boolean helps = input.isByAnyOf(distinctArguments(aggregate));
      return (helps ? input.saving(weight(node) / 2) : input).by(Set.of());
    }
    boolean keeps =
        node instanceof Filter
            || node instanceof Generate
            || node instanceof Sample
            || (node instanceof Sort sort && !sort.global());
    return keeps ? input : input.by(Set.of());
  }

  private static Choice clustered(LogicalPlan node, Seq<Expression> columns, Choice input) {
    return input.isByAnyOf(Plans.list(columns)) ? input.saving(weight(node)) : input.by(Set.of());
  }

  private static Set<ExprId> kept(Seq<NamedExpression> outputs, Choice input) {
    Set<ExprId> kept = new HashSet<>();
    for (NamedExpression output : Plans.list(outputs)) {
      Expression value = output instanceof Alias alias ? alias.child() : (Expression) output;
      if (input.isByAnyOf(List.of(value))) kept.add(output.exprId());
    }
    return kept;
  }

  private static List<Expression> distinctArguments(Aggregate aggregate) {
    List<Expression> arguments = new ArrayList<>();
    for (NamedExpression output : Plans.list(aggregate.aggregateExpressions())) {
      ((Expression) output)
          .foreach(
              e -> {
                if (e instanceof AggregateExpression call && call.isDistinct()) {
                  arguments.addAll(Plans.list(call.aggregateFunction().children()));
                }
                return scala.runtime.BoxedUnit.UNIT;
              });
    }
    return arguments;
  }

  private List<Choice> ofJoin(Join join, int number, List<Choice> left, List<Choice> right) {
    List<Choice> found = new ArrayList<>();
    JoinShape shape = new JoinShape(join);
    if (shape.broadcastsRight()) {
      left.forEach(big -> found.add(big.and(right.get(0)).by(shape.withEquals(big.by))));
    } else if (shape.broadcastsLeft()) {
      right.forEach(big -> found.add(big.and(left.get(0)).by(shape.withEquals(big.by))));
    }
    if (shape.broadcasts() && !(replacesBroadcasts && join.hint().isEmpty())) return found;
    // A broadcast leaves the larger side free to be cut into even tasks. So avoiding one is worth
    // something only if that side is to be read by buckets anyway.
    LogicalPlan small = shape.broadcastsLeft() ? join.left() : join.right();
    double bonus = shape.broadcasts() ? weight(small) : 0;
    var spared = new Choice(Map.of(), Set.of(number), 0, bonus, Set.of(), "");
    for (Choice l : left) {
      for (Choice r : right) {
        if (!l.function.equals(r.function) || !shape.equates(l.by, r.by)) continue;
        Set<ExprId> by = new HashSet<>();
        if (shape.keepsLeftPartitioning()) by.addAll(l.by);
        if (shape.keepsRightPartitioning()) by.addAll(r.by);
        Choice both = l.and(r).and(spared);
        found.add((shape.broadcasts() ? both : both.saving(weight(join))).by(by));
      }
    }
    return found;
  }

  /** The bytes read below a node. Spark's estimate for a join, a product, would swamp all else. */
  private static double weight(LogicalPlan node) {
    return Plans.list(node.collectLeaves()).stream()
        .mapToDouble(leaf -> Plans.scanOf(leaf) == null ? 1 : leaf.stats().sizeInBytes().toDouble())
        .sum();
  }
}

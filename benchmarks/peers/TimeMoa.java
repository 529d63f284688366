import com.yahoo.labs.samoa.instances.Attribute;
import com.yahoo.labs.samoa.instances.DenseInstance;
import com.yahoo.labs.samoa.instances.Instance;
import com.yahoo.labs.samoa.instances.Instances;
import com.yahoo.labs.samoa.instances.InstancesHeader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import moa.classifiers.Classifier;
import moa.core.Utils;
import moa.options.ClassOption;

/**
 * Runs a MOA learner test-then-train, and prints its thread's CPU seconds and its accuracy.
 *
 * <p>Arguments: a file of big-endian doubles in which each row ends with its label, the number of
 * features, and the learner's MOA command line. With a fourth, a file, it times nothing, and writes
 * each row's probability of class 1 there. A fifth is how many rows it scores before it learns them.
 */
public class TimeMoa {
    static final long WARM_UP_NANOSECONDS = 1_000_000_000L;

    public static void main(String[] arguments) throws Exception {
        InstancesHeader header = header(Integer.parseInt(arguments[1]));
        List<Instance> rows = load(Path.of(arguments[0]), header);
        if (arguments.length > 3) {
            int block = arguments.length > 4 ? Integer.parseInt(arguments[4]) : 1;
            Files.write(Path.of(arguments[3]), scores(learner(arguments[2], header), rows, block));
            return;
        }
        // Untimed learners go first, so that the JIT has compiled every path.
        long warm = System.nanoTime() + WARM_UP_NANOSECONDS;
        do {
            testThenTrain(learner(arguments[2], header), rows.subList(0, rows.size() / 3));
        } while (System.nanoTime() < warm);

        Classifier learner = learner(arguments[2], header);
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        double accuracy = testThenTrain(learner, rows);
        System.out.println((threads.getCurrentThreadCpuTime() - start) / 1e9 + " " + accuracy);
    }

    static double testThenTrain(Classifier learner, List<Instance> rows) {
        double correct = 0;
        for (Instance row : rows) {
            if (Utils.maxIndex(learner.getVotesForInstance(row)) == row.classValue()) {
                correct++;
            }
            learner.trainOnInstance(row);
        }
        return correct / rows.size();
    }

    static byte[] scores(Classifier learner, List<Instance> rows, int block) {
        ByteBuffer scores = ByteBuffer.allocate(Double.BYTES * rows.size());
        for (int start = 0; start < rows.size(); start += block) {
            List<Instance> part = rows.subList(start, Math.min(start + block, rows.size()));
            for (Instance row : part) {
                double[] votes = learner.getVotesForInstance(row);
                scores.putDouble(votes.length > 1 && votes[1] > 0 ? votes[1] / Utils.sum(votes) : 0);
            }
            part.forEach(row -> learner.trainOnInstance(row));
        }
        return scores.array();
    }

    static Classifier learner(String commandLine, InstancesHeader header) throws Exception {
        var learner = (Classifier) ClassOption.cliStringToObject(commandLine, Classifier.class, null);
        learner.setModelContext(header);
        learner.prepareForUse();
        return learner;
    }

    static InstancesHeader header(int features) {
        List<Attribute> attributes = new ArrayList<>();
        for (int number = 1; number <= features; number++) {
            attributes.add(new Attribute("x" + number));
        }
        attributes.add(new Attribute("label", List.of("0", "1")));
        var header = new InstancesHeader(new Instances("rows", attributes, 0));
        header.setClassIndex(features);
        return header;
    }

    static List<Instance> load(Path file, InstancesHeader header) throws Exception {
        DoubleBuffer numbers = ByteBuffer.wrap(Files.readAllBytes(file)).asDoubleBuffer();
        List<Instance> rows = new ArrayList<>();
        while (numbers.hasRemaining()) {
            double[] values = new double[header.numAttributes()];
            numbers.get(values);
            Instance row = new DenseInstance(1.0, values);
            row.setDataset(header);
            rows.add(row);
        }
        return rows;
    }
}
